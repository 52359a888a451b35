import { createHmac, timingSafeEqual } from 'node:crypto';
import { unescape as percentDecode } from 'node:querystring';
import { types } from 'node:util';
import { invalid, ReknockError } from './errors.js';
import { type HeadersLike, header } from './headers.js';
import type { Payload } from './operator.js';
import { refuseUnknown } from './options.js';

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
  readonly attempt: number;
  readonly maybeSent: boolean;
  /** If the queue is settled by its consumer. Answer 202, and give all this to `wake`. */
  readonly receipt?: string;
}

const toleranceSeconds = 300;

/** Throws `invalid_signature` unless the call was signed with one of the secrets, within five minutes of now. */
export function verifyWebhook<P = unknown>(incoming: IncomingWebhook): Pushed<P> {
  refuseUnknown(incoming, ['secret', 'headers', 'body']);
  const keys = [incoming.secret].flat().map(keyOf);
  const body = bytesOf(incoming.body);
  const get = (name: string) => header(incoming.headers ?? {}, name);
  const [key, timestamp] = [get('webhook-id'), get('webhook-timestamp')];
  if (!key || !/^\d+$/.test(timestamp)) throw untrusted('it lacks the header webhook-id or webhook-timestamp');

  const expected = keys.map(
    (secret) => `v1,${createHmac('sha256', secret).update(`${key}.${timestamp}.`).update(body).digest('base64')}`,
  );
  const given = get('webhook-signature').split(' ');
  if (!expected.some((a) => given.some((b) => equal(a, b))))
    throw untrusted('no signature fits; check the secret, and that the body is the raw one');
  if (Math.abs(Date.now() / 1000 - Number(timestamp)) > toleranceSeconds)
    throw untrusted("its time is over five minutes from this machine's");

  const rawPayload = body.toString();
  return {
    key,
    payload: JSON.parse(rawPayload),
    rawPayload,
    eventId: percentDecode(get('reknock-event-id')),
    topic: get('reknock-topic') || undefined,
    attempt: Number(get('reknock-attempt')),
    maybeSent: get('reknock-maybe-sent') === 'true',
    ...(get('reknock-receipt') && { receipt: get('reknock-receipt') }),
  };
}

function keyOf(secret: unknown): Buffer {
  const key = Buffer.from(typeof secret === 'string' ? secret.replace(/^whsec_/, '') : '', 'base64');
  if (key.length < 24 || key.length > 64) throw invalid('secret', 'must be whsec_ and 24 to 64 bytes in base64');
  return key;
}

function bytesOf(body: unknown): Buffer {
  if (typeof body === 'string') return Buffer.from(body);
  if (types.isUint8Array(body) || types.isArrayBuffer(body)) return Buffer.from(new Uint8Array(body));
  throw invalid(
    'body',
    "must be the raw text or bytes, and not parsed JSON; in Express, use express.raw({ type: '*/*', limit: '1mb' })",
  );
}

function equal(a: string, b: string): boolean {
  const [left, right] = [Buffer.from(a), Buffer.from(b)];
  return left.length === right.length && timingSafeEqual(left, right);
}

function untrusted(why: string): ReknockError {
  return new ReknockError('invalid_signature', `the webhook cannot be trusted: ${why}`);
}
