// All of verifying a webhook but the HMAC, for which Node.js and the web have different calls.

import { invalid, ReknockError } from './errors.js';
import { type HeadersLike, header } from './headers.js';
import type { Payload } from './operator.js';
import { refuseUnknown } from './options.js';
import { tagOf } from './thrown.js';

export interface IncomingWebhook {
  /** The queue's secret, or several while you change it. */
  secret: string | readonly string[];
  headers: HeadersLike;
  /** Exactly as it arrived, before any JSON parser. */
  body: string | Uint8Array | ArrayBuffer;
}

/** A call that Reknock has made to a webhook. The signature covers the key and the payload, and not the rest. */
export interface Pushed<P = unknown> extends Payload<P> {
  /** The idempotency key. */
  readonly key: string;
  readonly eventId: string;
  readonly topic?: string;
  readonly tenant?: string;
  /** If its publisher gave one. */
  readonly priority?: number;
  readonly attempt: number;
  readonly maybeSent: boolean;
  /** If the queue is settled by its consumer. Answer 202, and give all this to `wake`. */
  readonly receipt?: string;
}

const toleranceSeconds = 300;

const signatureBytes = 32;

/** A call whose signature has yet to be checked. */
export interface Signed<P> {
  keys: Uint8Array[];
  /** What was signed. */
  content: Uint8Array;
  /** Each is as long as an HMAC-SHA256. */
  signatures: Uint8Array[];
  /** Is told whether one of the keys has made one of the signatures. */
  conclude(fits: boolean): Pushed<P>;
}

export function readSigned<P>(incoming: IncomingWebhook): Signed<P> {
  refuseUnknown(incoming, ['secret', 'headers', 'body']);
  const keys = [incoming.secret].flat().map(keyOf);
  const body = bytesOf(incoming.body);
  const get = (name: string) => header(incoming.headers ?? {}, name);
  const [key, timestamp] = [get('webhook-id'), get('webhook-timestamp')];
  if (!key || !/^\d+$/.test(timestamp)) throw untrusted('it lacks the header webhook-id or webhook-timestamp');
  const given = get('webhook-signature')
    .split(' ')
    .filter((text) => text.startsWith('v1,'));
  return {
    keys,
    content: joined(bytesOf(`${key}.${timestamp}.`), body),
    signatures: given.map((text) => fromBase64(text.slice('v1,'.length))).filter(({ length }) => length === signatureBytes),
    conclude(fits) {
      if (!fits) throw untrusted('no signature fits; check the secret, and that the body is the raw one');
      if (Math.abs(Date.now() / 1000 - Number(timestamp)) > toleranceSeconds)
        throw untrusted("its time is over five minutes from this machine's");
      return pushed(get, new TextDecoder().decode(body));
    },
  };
}

function pushed<P>(get: (name: string) => string, rawPayload: string): Pushed<P> {
  return {
    key: get('webhook-id'),
    payload: JSON.parse(rawPayload),
    rawPayload,
    eventId: percentDecode(get('reknock-event-id')),
    topic: get('reknock-topic') || undefined,
    attempt: Number(get('reknock-attempt')),
    maybeSent: get('reknock-maybe-sent') === 'true',
    ...(get('reknock-tenant') && { tenant: percentDecode(get('reknock-tenant')) }),
    ...(get('reknock-priority') && { priority: Number(get('reknock-priority')) }),
    ...(get('reknock-receipt') && { receipt: get('reknock-receipt') }),
  };
}

function percentDecode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** It is empty for what is no base64. */
function fromBase64(text: string): Uint8Array {
  try {
    return Uint8Array.from(atob(text.replaceAll('-', '+').replaceAll('_', '/')), (char) => char.charCodeAt(0));
  } catch {
    return new Uint8Array();
  }
}

function keyOf(secret: unknown): Uint8Array {
  const key = fromBase64(typeof secret === 'string' ? secret.trim().replace(/^whsec_/, '') : '');
  if (key.length < 24 || key.length > 64) throw invalid('secret', 'must be whsec_ and 24 to 64 bytes in base64');
  return key;
}

function bytesOf(body: unknown): Uint8Array {
  if (typeof body === 'string') return new TextEncoder().encode(body);
  if (tagOf(body) === 'Uint8Array' || tagOf(body) === 'ArrayBuffer') return new Uint8Array(body as ArrayBuffer);
  throw invalid(
    'body',
    "must be the raw text or bytes, and not parsed JSON; in Express, use express.raw({ type: '*/*', limit: '1mb' })",
  );
}

function joined(head: Uint8Array, rest: Uint8Array): Uint8Array {
  const whole = new Uint8Array(head.length + rest.length);
  whole.set(head);
  whole.set(rest, head.length);
  return whole;
}

function untrusted(why: string): ReknockError {
  return new ReknockError('invalid_signature', `the webhook cannot be trusted: ${why}`);
}
