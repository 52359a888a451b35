import { onAbort } from './abort.js';
import type { Runtime } from './runtime.js';

export const fetchRuntime: Runtime = {
  // Such runtimes end the calls of a request with it, and one that waited for those would hang.
  sharesRequests: false,

  async exchange(server, { path, ...init }, signal) {
    const controller = new AbortController();
    const unlisten = onAbort(signal, () => controller.abort());
    try {
      const response = await fetch(server.origin + path, { ...init, redirect: 'manual', signal: controller.signal });
      return { status: response.status, headers: response.headers, text: await response.text() };
    } finally {
      unlisten();
    }
  },

  // An error of fetch does not tell whether the request was sent.
  mayResend: (_, repeatable) => repeatable,
  deferred: (action) => () => queueMicrotask(action),
  byteLength: (text) => new TextEncoder().encode(text).length,
};
