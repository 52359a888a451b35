import type { DeliveryResult } from './generated/types.js';
import { at } from './thrown.js';

/** The server's codes, and some of the SDK's own. Codes are stable; messages are not. */
export type Code =
  | 'malformed'
  | 'unauthenticated'
  | 'forbidden'
  | 'not_found'
  | 'wrong_method'
  | 'event_conflict'
  | 'stale_receipt'
  | 'wrong_state'
  | 'leased'
  | 'redrive_limit'
  | 'queue_not_empty'
  | 'managed_by_config'
  | 'too_large'
  | 'invalid'
  | 'no_subscribers'
  | 'overloaded'
  | 'internal'
  | 'store_unavailable'
  | 'connector_failed'
  /** No Reknock server answered. The call may or may not have taken effect. */
  | 'unreachable'
  | 'invalid_signature'
  /** From `result`: the delivery has died, or has ended in another way. */
  | 'not_delivered'
  /** From `result`: the work is done, but what its handler returned could not be kept, or was erased. */
  | 'result_lost'
  /** From `result`: the delivery is still live. */
  | 'timeout';

interface Details {
  status?: number;
  field?: string;
  retryAfter?: number;
  cause?: unknown;
}

/** A call that was refused, or got no answer. */
export class ReknockError extends Error {
  override readonly name = 'ReknockError';
  readonly code: Code;
  /** The HTTP status, if a whole request was refused. Go by `code`. */
  readonly status?: number;
  /** The field at fault, such as `retry.base`. */
  readonly field?: string;
  /** How many milliseconds the server has asked to be left alone. */
  readonly retryAfter?: number;
  /** After `publish`: the event's id. If it is open whether the event was accepted, publish it under this id again. */
  eventId?: string;
  /** After `result`: where the delivery stands, and why. */
  delivery?: DeliveryResult;

  constructor(code: Code, message: string, { status, field, retryAfter, cause }: Details = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.status = status;
    this.field = field;
    this.retryAfter = retryAfter;
  }

  /** By name, since one program may load both the ESM and the CommonJS build. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return at(value, 'name') === 'ReknockError';
  }
}

/** A problem document, or the `error` of an item in a batch. */
export interface Problem {
  code: string;
  detail: string;
  field?: string;
}

/** What the server's advice names, outside the quotes that hold a user's own text. */
const apiWords =
  /"(?:[^"\\]|\\.)*"|\b(?:allow_unrouted|delivery_ids|event_id|run_at|order_key|replace_key|max_redrives|max_backlog|max_in_flight|(queue|event|redrive|schedule|token)\/(set|get|list|create))\b/g;

function inOurWords(detail: string): string {
  return detail.replace(apiWords, (word, noun?: string, verb?: string) => {
    if (word.startsWith('"')) return word;
    return noun ? `rk.${noun}s.${verb}` : camelCase(word);
  });
}

/** Makes an error of a problem, with fields and calls named as this SDK names them. */
export function refusal({ code, detail, field }: Problem, details: Details = {}): ReknockError {
  const ours = field && camelCase(field);
  const message = inOurWords(field && ours ? detail.replace(field, () => ours) : detail);
  return new ReknockError(code as Code, message, { ...details, field: ours });
}

/** Refuses a field without asking the server. */
export function invalid(field: string, fault: string): ReknockError {
  return new ReknockError('invalid', `${field} ${fault}`, { field });
}

export function codeOf(error: unknown): Code | undefined {
  return error instanceof ReknockError ? error.code : undefined;
}

export function camelCase(name: string): string {
  return name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

/** Whether a call may have been refused for the result, the progress or the stack in it, as by a proxy that objects to that. */
export function mayBlameContent(error: unknown): boolean {
  return error instanceof ReknockError && (error.code === 'invalid' || [400, 403, 413].includes(error.status ?? 0));
}
