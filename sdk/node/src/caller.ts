// Tells whether a call was made by a handler, or is awaited by one. It reads V8's stack trace, which goes on through
// the functions that await. AsyncLocalStorage could tell the former, but on Node.js 20 it slows every promise of the process.

import type { Handler } from './handling.js';
import { newId } from './id.js';
import type { Work } from './work.js';

export const handlerName = 'reknock handler';

/** Returns a handler that shows in stack traces under a name of its own. */
export function named(handler: Handler): Handler {
  const name = `${handlerName} ${newId()}`;
  // Without the await, its frame would be gone by the handler's first wait.
  return { [name]: async (work: Work) => await handler(work) }[name] as Handler;
}

/** The names of the functions that have called this one, and of those that await the outermost of them. */
export function callers(): string[] {
  const { stackTraceLimit, prepareStackTrace } = Error;
  const trace: { stack?: unknown } = {};
  try {
    Reflect.set(Error, 'stackTraceLimit', Number.POSITIVE_INFINITY);
    Reflect.set(Error, 'prepareStackTrace', (_: Error, sites: NodeJS.CallSite[]) => sites.map((site) => site.getFunctionName()));
    Error.captureStackTrace(trace);
    return Array.isArray(trace.stack) ? trace.stack : [];
  } finally {
    Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
    Reflect.set(Error, 'prepareStackTrace', prepareStackTrace);
  }
}
