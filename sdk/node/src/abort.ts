import { Bag } from './bag.js';

/**
 * An `AbortController` and its signal in one, for use within the SDK. Each call needs a few. Those of Node.js take
 * microseconds to make, and search all of their listeners for each that is added or removed.
 */
export class Abort {
  aborted = false;
  reason: unknown;
  #listeners?: Bag<() => void>;

  abort(reason: unknown = new DOMException('This operation was aborted', 'AbortError')): void {
    if (this.aborted) return;
    this.aborted = true;
    this.reason = reason;
    for (const listener of this.#listeners ?? []) listener();
    this.#listeners = undefined;
  }

  get isHeard(): boolean {
    return Boolean(this.#listeners?.size);
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.reason;
  }

  /** The listener must not throw. */
  listen(listener: () => void): () => void {
    this.#listeners ??= new Bag();
    const entry = this.#listeners.add(listener);
    return () => this.#listeners?.delete(entry);
  }
}

/** The SDK's own, or a caller's. */
export type Signal = Abort | AbortSignal;

const nothing = () => {};

/** Calls `listener` when the signal aborts, or now if it has. Returns what undoes that. */
export function onAbort(signal: Signal | undefined, listener: () => void): () => void {
  if (!signal || signal.aborted) {
    if (signal) listener();
    return nothing;
  }
  return signal instanceof Abort ? signal.listen(listener) : follow(signal, listener);
}

const followers = new WeakMap<AbortSignal, { abort: Abort; relay: () => void }>();

/** One signal may serve any number of concurrent calls, and has one listener for them all. Node.js warns of more than ten. */
function follow(signal: AbortSignal, listener: () => void): () => void {
  const abort = followers.get(signal)?.abort ?? new Abort();
  const relay = followers.get(signal)?.relay ?? (() => abort.abort());
  followers.set(signal, { abort, relay });
  signal.addEventListener('abort', relay);
  const unlisten = abort.listen(listener);
  return () => {
    unlisten();
    if (!abort.isHeard) signal.removeEventListener('abort', relay);
  };
}

/** Returns a real signal that follows one, for code that is not ours. */
export function asAbortSignal(signal: Signal): AbortSignal {
  const controller = new AbortController();
  onAbort(signal, () => controller.abort(signal.reason));
  return controller.signal;
}

/** `setTimeout`, but a wait of over 24 days does not fire at once. Returns what cancels it. */
export function after(milliseconds: number, action: () => void): () => void {
  const timer = setTimeout(action, Math.min(Math.max(milliseconds, 0), 2 ** 31 - 1));
  return () => clearTimeout(timer);
}

/** A timer that is this late has met a blocked event loop. */
export const blockedFor = 100;

/**
 * `after`, for giving up on an answer. Once the event loop has been blocked, timers come
 * first, though the answer may be there. It then gets the `grace` to be read.
 */
export function afterHearing(milliseconds: number, grace: number, action: () => void): () => void {
  const due = performance.now() + milliseconds;
  let cancel = after(milliseconds, () => {
    if (performance.now() - due > blockedFor) cancel = afterHearing(Math.min(grace, 1000), grace, action);
    else action();
  });
  return () => cancel();
}

export function noAnswer(milliseconds: number): Error {
  return new DOMException(`no answer within ${Math.round(milliseconds)}ms`, 'TimeoutError');
}

/** Resolves to whether the whole time has passed. */
export function sleep(milliseconds: number, signal?: Signal): Promise<boolean> {
  return new Promise((resolve) => {
    const cancel = after(milliseconds, () => {
      unlisten();
      resolve(true);
    });
    const unlisten = onAbort(signal, () => {
      cancel();
      resolve(false);
    });
  });
}

/** Stops waiting for a promise when the signal aborts. */
export function unlessAborted<T>(signal: Signal | undefined, promise: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const unlisten = onAbort(signal, () => reject(signal?.reason));
    void promise.then(resolve, reject).then(unlisten);
  });
}

/** Runs `action` with a signal that aborts with its parent, or after a time. */
export async function within<T>(
  milliseconds: number,
  parent: Signal | undefined,
  action: (signal: Abort) => Promise<T>,
): Promise<T> {
  const signal = new Abort();
  const cancel = afterHearing(milliseconds, milliseconds, () => signal.abort(noAnswer(milliseconds)));
  const unlisten = onAbort(parent, () => signal.abort(parent?.reason));
  try {
    return await action(signal);
  } finally {
    cancel();
    unlisten();
  }
}
