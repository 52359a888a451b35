import { type Signal, sleep } from './abort.js';
import { ReknockError } from './errors.js';
import type { Runtime } from './runtime.js';
import { causes } from './thrown.js';

/** What a call may do about a server that is away. */
export interface Terms {
  timeout: number;
  retries: number;
  /** It does no harm if it arrives twice. */
  repeatable: boolean;
  runtime: Runtime;
  signal?: Signal;
}

/** Tries until that succeeds, another try cannot help, or the terms are used up. A try must itself give up at the deadline. */
export async function retry<T>(terms: Terms, attempt: (deadline: number) => Promise<T>): Promise<T> {
  const deadline = performance.now() + terms.timeout;
  for (let n = 0; ; n++) {
    terms.signal?.throwIfAborted();
    try {
      return await attempt(deadline);
    } catch (error) {
      const pause = pauseAfter(n, error);
      const again = n < terms.retries && performance.now() + pause < deadline && allowed(error, terms);
      if (again && (await sleep(pause, terms.signal))) continue;
      terms.signal?.throwIfAborted();
      throw error;
    }
  }
}

function allowed(error: unknown, { repeatable, runtime }: Terms): boolean {
  if (!(error instanceof ReknockError)) return false;
  if (overloaded(error)) return true;
  if (error.status) return repeatable && error.status >= 500;
  return error.cause !== undefined && runtime.mayResend(error.cause, repeatable);
}

/** An item of a batch has only the code, and a proxy's answer only the status. */
function overloaded(error: ReknockError): boolean {
  return error.code === 'overloaded' || error.status === 429;
}

/** Whether a call that has failed may work later, with nothing mended but the server or the way to it. */
export function passing(error: unknown): boolean {
  if (!(error instanceof ReknockError) || error.status === 413) return false;
  return error.code === 'unreachable' || overloaded(error) || (error.status ?? 0) >= 500;
}

/** Whether the server or its store is known to be down, where silence could be a cut in the network. */
export function saysDown(error: unknown): boolean {
  if (!(error instanceof ReknockError)) return false;
  return error.status === 502 || error.status === 503 || wasRefused(error);
}

export function wasRefused(error: unknown): boolean {
  return causes(error).some(({ code }) => code === 'ECONNREFUSED');
}

/** The wait after the nth failure in a row, counted from 0. */
export function pauseAfter(n: number, error: unknown): number {
  const pause = Math.min(100 * 2 ** n, 1000) * (1 - Math.random() / 2);
  return Math.max(pause, (error instanceof ReknockError && error.retryAfter) || 0);
}
