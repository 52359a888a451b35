import { type IncomingWebhook, type Pushed, readSigned } from './webhook.js';

/** Rejects with `invalid_signature` unless the call was signed with one of the secrets, within five minutes of now. Await it. */
export async function verifyWebhook<P = unknown>(incoming: IncomingWebhook): Promise<Pushed<P>> {
  const { keys, content, signatures, conclude } = readSigned<P>(incoming);
  const expected = await Promise.all(keys.map((key) => hmac(key, content)));
  return conclude(expected.some((own) => signatures.some((given) => equal(own, given))));
}

async function hmac(secret: Uint8Array, content: Uint8Array): Promise<Uint8Array> {
  const key = await crypto.subtle.importKey('raw', secret, { name: 'HMAC', hash: 'SHA-256' }, false, ['sign']);
  return new Uint8Array(await crypto.subtle.sign('HMAC', key, content));
}

/** It takes the same time wherever they differ. `subtle.verify` would hash the body again for each signature that a stranger lists. */
function equal(a: Uint8Array, b: Uint8Array): boolean {
  return a.reduce((difference, byte, i) => difference | (byte ^ (b[i] ?? 0)), 0) === 0;
}
