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
   * Aborts when the delivery is cancelled, when the lease is lost, at the queue's timeout, at the deadline, and when
   * a shutdown has waited long enough. The `code` of its reason says which. Pass it to whatever you wait for.
   */
  readonly signal: AbortSignal;
  /**
   * Reports how far the attempt is. The latest value goes with a heartbeat within a second, so there is nothing to await.
   * A number from 0 to 100, or `{ done, total }`, is shown as a bar. Any JSON value of up to 1 KiB will do.
   */
  readonly progress: (value: unknown) => void;
}

export interface Claimed {
  lease: Lease;
  rawPayload(): string;
  /** Turns a time of the server's into one of `performance.now`. */
  local(time: Date): number;
}

const parts = Symbol('parts');

interface Lazy {
  [parts]: { claimed: Claimed; abort: Abort; signal?: AbortSignal };
}

/**
 * These are made only when they are asked for. They are the work's own, so that a spread has them, and yet all works
 * share the getters. Those of an object literal would give each a hidden class of its own, for the collector to find.
 */
const lazyMembers: PropertyDescriptorMap = {
  rawPayload: {
    enumerable: true,
    configurable: true,
    get(this: Lazy) {
      return this[parts].claimed.rawPayload();
    },
  },
  signal: {
    enumerable: true,
    configurable: true,
    get(this: Lazy) {
      this[parts].signal ??= asAbortSignal(this[parts].abort);
      return this[parts].signal;
    },
    set(value: unknown) {
      Object.defineProperty(this, 'signal', { value, enumerable: true, configurable: true, writable: true });
    },
  },
};

export function workOf(claimed: Claimed, abort: Abort, effects: () => Effects, progress: Work['progress']): Work {
  const once: Effects['once'] = (...args) => effects().once(...args);
  const onceInTx: Effects['onceInTx'] = (...args) => effects().onceInTx(...args);
  const work: Record<string, unknown> = { once, onceInTx, progress };
  for (const name in claimed.lease) {
    if (name !== 'receipt' && name !== 'leaseUntil' && name !== 'timeoutAt') work[name] = claimed.lease[name as keyof Lease];
  }
  Object.defineProperty(work, parts, { value: { claimed, abort } });
  return Object.defineProperties(work, lazyMembers) as unknown as Work;
}
