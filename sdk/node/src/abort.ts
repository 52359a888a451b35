import { setMaxListeners } from 'node:events';

/** Calls `listener` when the signal aborts, or now if it has. Returns what undoes that. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (!signal || signal.aborted) {
    if (signal) listener();
    return () => {};
  }
  setMaxListeners(0, signal); // one signal serves any number of concurrent calls
  signal.addEventListener('abort', listener, { once: true });
  return () => signal.removeEventListener('abort', listener);
}

/** `setTimeout`, but a wait of over 24 days does not fire at once. Returns what cancels it. */
export function after(milliseconds: number, action: () => void): () => void {
  const timer = setTimeout(action, Math.min(Math.max(milliseconds, 0), 2 ** 31 - 1));
  return () => clearTimeout(timer);
}

/** Resolves to whether the whole time has passed. */
export function sleep(milliseconds: number, signal?: AbortSignal): Promise<boolean> {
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

/** Runs `action` with a signal that aborts with its parent, or after a time. */
export async function within<T>(
  milliseconds: number,
  parent: AbortSignal | undefined,
  action: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const cancel = after(milliseconds, () =>
    controller.abort(new DOMException(`no answer within ${Math.round(milliseconds)}ms`, 'TimeoutError')),
  );
  const unlisten = onAbort(parent, () => controller.abort(parent?.reason));
  try {
    return await action(controller.signal);
  } finally {
    cancel();
    unlisten();
  }
}
