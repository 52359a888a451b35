import { createHmac, timingSafeEqual } from 'node:crypto';
import { type IncomingWebhook, type Pushed, readSigned } from './webhook.js';

/** Throws `invalid_signature` unless the call was signed with one of the secrets, within five minutes of now. */
export function verifyWebhook<P = unknown>(incoming: IncomingWebhook): Pushed<P> {
  const { keys, content, signatures, conclude } = readSigned<P>(incoming);
  const expected = keys.map((key) => createHmac('sha256', key).update(content).digest());
  return conclude(expected.some((own) => signatures.some((given) => timingSafeEqual(own, given))));
}
