import { type Failure, Permanent, Throttled, Transient, Unavailable } from './outcome.js';

export const longestDelay = 366 * 86_400_000;

/** The headers of fetch, or those of node:http, axios and the like. */
export type HeadersLike = { get(name: string): unknown } | Readonly<Record<string, unknown>>;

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

export function header(headers: HeadersLike, name: string): string {
  const value =
    typeof headers.get === 'function'
      ? headers.get(name)
      : Object.entries(headers).find(([key]) => key.toLowerCase() === name)?.[1];
  return String(value ?? '').trim();
}

/** Retry-After in milliseconds, from seconds or an HTTP date. Anything else is 0. */
export function retryAfterIn(headers: HeadersLike): number {
  const value = header(headers, 'retry-after');
  // A date is by the endpoint's clock, so measure it against that if the reply shows it.
  const wait = /^\d+(\.\d+)?$/.test(value)
    ? Number(value) * 1000
    : httpDate(value) - (httpDate(header(headers, 'date')) || Date.now());
  return Math.ceil(Math.min(Math.max(wait || 0, 0), longestDelay));
}

/** Date.parse alone would make a date of "-5", and take one without a zone for local time. */
function httpDate(text: string): number {
  return /^[A-Z][a-z]{2,8},? .* \d\d:\d\d:\d\d /.test(text) ? Date.parse(`${text.replace(/ GMT$/, '')} GMT`) : Number.NaN;
}
