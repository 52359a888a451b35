import { type Abort, asAbortSignal } from './abort.js';
import type { Lease } from './generated/types.js';
import type { Effects, Once } from './once.js';
import type { Payload } from './operator.js';

/** What a handler is given. */
export interface Work<P = unknown>
  extends Readonly<Omit<Lease, 'payload' | 'receipt' | 'leaseUntil' | 'timeoutAt'>>,
    Payload<P>,
    Once {
  /**
   * Aborts when the lease is lost, at the queue's timeout, at the deadline, and when a shutdown has waited long
   * enough. The `code` of its reason says which. Pass it to whatever you wait for.
   */
  readonly signal: AbortSignal;
}

export interface Claimed {
  lease: Lease;
  rawPayload(): string;
  /** Turns a time of the server's into one of `performance.now`. */
  local(time: Date): number;
}

/**
 * Makes two members only when they are asked for. They are the object's own, so that a spread has them, and yet all
 * objects share the getters. Those of an object literal would give each a hidden class of its own, for the collector to find.
 */
class LeasedWork {
  static readonly #members: PropertyDescriptorMap = {
    rawPayload: {
      enumerable: true,
      configurable: true,
      get(this: LeasedWork) {
        return this.#claimed.rawPayload();
      },
    },
    signal: {
      enumerable: true,
      configurable: true,
      get(this: LeasedWork) {
        this.#signal ??= asAbortSignal(this.#abort);
        return this.#signal;
      },
    },
  };

  declare readonly rawPayload: string;
  declare readonly signal: AbortSignal;
  readonly #claimed: Claimed;
  readonly #abort: Abort;
  #signal?: AbortSignal;

  constructor(claimed: Claimed, abort: Abort) {
    this.#claimed = claimed;
    this.#abort = abort;
    Object.defineProperties(this, LeasedWork.#members);
  }
}

export function workOf(claimed: Claimed, abort: Abort, effects: () => Effects): Work {
  const { receipt, leaseUntil, timeoutAt, ...shown } = claimed.lease;
  const once: Effects['once'] = (...args) => effects().once(...args);
  const onceInTx: Effects['onceInTx'] = (...args) => effects().onceInTx(...args);
  return Object.assign(new LeasedWork(claimed, abort), shown, { once, onceInTx }) as Work;
}
