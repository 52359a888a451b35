// What a handler throws to say how its attempt has ended.

import { types } from 'node:util';
import { causes } from './errors.js';
import type { Nack } from './generated/types.js';
import { longestDelay, retryAfterIn } from './headers.js';
import { type Duration, milliseconds, refuseUnknown } from './options.js';

/** How a failure is treated. */
export type Kind = NonNullable<Nack['kind']>;

// In the place of instanceof, since one program may load both the ESM and the CommonJS build.
const brand = Symbol.for('reknock.outcome');

export interface FailureOptions {
  /** For a person. Lists show it, so keep the payload out of it. */
  message?: string;
  /** A floor under the next wait: a duration, or the value of a Retry-After header. */
  retryAfter?: Duration | null;
  /** The effect may have happened all the same. */
  maybeSent?: boolean;
  cause?: unknown;
}

/** A failed attempt. Throw one of its four kinds. */
export abstract class Failure extends Error {
  abstract readonly kind: Kind;
  readonly class: string;
  /** In milliseconds. */
  readonly retryAfter: number;
  readonly maybeSent: boolean;

  /**
   * @param label The failure's class: a short label such as `invalid_phone`, by which the DLQ is grouped.
   * @param options Or just the message, or the Error behind it.
   */
  constructor(label: string, given: FailureOptions | string | Error = {}) {
    const options: FailureOptions = typeof given === 'string' ? { message: given } : isError(given) ? { cause: given } : given;
    refuseUnknown(options, ['message', 'retryAfter', 'maybeSent', 'cause']);
    super(options.message ?? label, 'cause' in options ? { cause: options.cause } : undefined);
    this.name = new.target.name;
    this.class = String(label ?? 'error');
    this.retryAfter = waitOf(options.retryAfter);
    this.maybeSent = Boolean(options.maybeSent);
  }

  get [brand]() {
    return 'failure' as const;
  }
}

/** This attempt went wrong. Any other error counts as one of these, of the class `error`. */
export class Transient extends Failure {
  readonly kind = 'transient';
}

/** The provider is at fault, not the message. Several in a row hold the queue back until it answers again. */
export class Unavailable extends Failure {
  readonly kind = 'unavailable';
}

/** Too fast. It spends no attempt, and slows down all workers of the provider. */
export class Throttled extends Failure {
  readonly kind = 'throttled';
}

/** No retry can help. The delivery is dead at once. */
export class Permanent extends Failure {
  readonly kind = 'permanent';
}

/** The work is no longer wanted. The message is the reason in the delivery's history. */
export class Obsolete extends Error {
  override readonly name = 'Obsolete';

  get [brand]() {
    return 'obsolete' as const;
  }
}

/** Hands back work that was not started. It spends no attempt. */
export class Postpone extends Error {
  override readonly name = 'Postpone';
  /** In milliseconds. */
  readonly delay: number;

  constructor(delay: Duration) {
    super(`postponed by ${delay}`);
    // Unlike a failure it has no backoff to fall back on: with no delay it would come straight back, and for free.
    this.delay = Math.min(milliseconds(typeof delay === 'number' ? Math.max(delay, 0) : delay, 'delay'), longestDelay);
  }

  get [brand]() {
    return 'postpone' as const;
  }
}

const isError = (value: unknown): value is Error => value instanceof Error || types.isNativeError(value);

/** Never throws, since that error would take the place of the outcome. What is no wait is none. */
function waitOf(wait: unknown): number {
  try {
    return Math.min(milliseconds(wait, 'wait'), longestDelay);
  } catch {
    return typeof wait === 'string' ? retryAfterIn({ 'retry-after': wait }) : 0;
  }
}

type Outcome = Failure | Obsolete | Postpone;

/** Finds the outermost outcome in what was thrown, and its sort. One of several errors does not speak for all. */
export function outcomeIn(thrown: unknown): { failure?: Failure; obsolete?: Obsolete; postpone?: Postpone } {
  for (const error of causes(thrown)) {
    const sort = (error as Partial<Outcome>)[brand];
    if (sort) return { [sort]: error };
    if (!error.cause) break;
  }
  return {};
}

/** All failures in what was thrown, the wrapped ones too. */
export function failuresIn(thrown: unknown): Failure[] {
  return causes(thrown).filter((error): error is Failure => (error as Partial<Outcome>)[brand] === 'failure');
}
