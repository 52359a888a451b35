import { type HeadersLike, retryAfterIn } from './headers.js';
import { type Failure, Permanent, Throttled, Transient, Unavailable } from './outcome.js';

/** A response of fetch, node:http, undici, got or axios. */
export interface ResponseLike {
  readonly status?: number;
  readonly statusCode?: number;
  readonly headers: HeadersLike;
}

/**
 * Does nothing for a 2xx. Otherwise it throws the failure that the server would record had it pushed to
 * that endpoint itself. The failure has nothing of the body, which may quote the payload.
 */
export async function throwForStatus(response: ResponseLike): Promise<void> {
  const status = response?.status ?? response?.statusCode;
  if (typeof status !== 'number') throw new TypeError('throwForStatus takes a response; is an await missing?');
  if (status >= 200 && status < 300) return;
  discardBody(response);
  throw new (failureFor(status))(`http_${status}`, {
    message: `HTTP ${status}`,
    retryAfter: retryAfterIn(response.headers),
    // The gateway stopped waiting; what is behind it may have carried on.
    maybeSent: status === 504,
  });
}

function failureFor(status: number): new (...args: ConstructorParameters<typeof Failure>) => Failure {
  if (status === 429) return Throttled;
  if ([408, 409, 425].includes(status)) return Transient;
  // With these, as with a redirect, it is the endpoint that is wrong and not the message.
  if ([401, 403, 404, 405, 502, 503, 504].includes(status) || (status >= 300 && status < 400)) return Unavailable;
  return status >= 400 && status < 500 ? Permanent : Transient;
}

/** An unread body would keep its connection until it is collected. */
function discardBody(response: ResponseLike): void {
  const { body, resume } = response as { body?: { cancel?(): Promise<void> }; resume?(): void };
  resume?.call(response);
  if (typeof body?.cancel === 'function') body.cancel().catch(() => {});
}

/** For what a handler or an effect has returned: neither an error nor a failed response may pass for success. */
export async function unlessFailure(returned: unknown): Promise<unknown> {
  if (returned instanceof Error) throw returned;
  if (Object.prototype.toString.call(returned) !== '[object Response]') return returned;
  await throwForStatus(returned as Response);
  discardBody(returned as Response);
}
