// Judges the responses of fetch and of other HTTP clients. It goes by their shape, and imports none of them.

import type { HeadersLike } from './headers.js';
import { Permanent } from './outcome.js';
import { isSuccess, type Reply, statusFailure } from './status.js';
import { at, isError, isObject, tagOf } from './thrown.js';

/** A response of fetch, node:http, undici, got or axios. */
export interface ResponseLike {
  readonly status?: number;
  readonly statusCode?: number;
  readonly headers: HeadersLike;
}

export interface StatusOptions {
  /** Accepts a response that was reached by a redirect. That is for a GET, since fetch does not tell what it has sent. */
  allowRedirect?: boolean;
}

/**
 * Does nothing for a 2xx that answers the call itself. Otherwise it throws the failure that the server would record had
 * it pushed to that endpoint. The failure has nothing of the body, which may quote the payload.
 */
export async function throwForStatus(response: ResponseLike, options?: StatusOptions): Promise<void> {
  check(response, options?.allowRedirect);
}

function check(response: unknown, allowRedirect = false): void {
  const status = statusOf(response);
  if (status === undefined) throw new TypeError('throwForStatus takes a response; is an await missing?');
  const reply: Reply = { status, headers: headersOf(response), diverted: !allowRedirect && wasDiverted(response) };
  if (isSuccess(status) && !reply.diverted) return;
  discardBody(response);
  // Another attempt would meet the same redirect, and repeat whatever effect the call has had.
  throw isSuccess(status) ? new Permanent('redirected', { message: redirectAdvice, maybeSent: true }) : statusFailure(reply);
}

const redirectAdvice =
  'the call was redirected, and what answered may have got a GET without the body; call the final URL, ' +
  'or if the redirect is expected, use throwForStatus(response, { allowRedirect: true })';

function statusOf(response: unknown): number | undefined {
  return [at(response, 'status'), at(response, 'statusCode')].find((status) => typeof status === 'number');
}

export function headersOf(response: unknown): HeadersLike | undefined {
  const headers = at(response, 'headers');
  return isObject(headers) ? headers : undefined;
}

/** Whether a redirect may have turned the call into a GET. It has not if the client tells that the call was one, or still is none. */
export function wasDiverted(response: unknown): boolean {
  const request = at(response, 'req') ?? at(response, 'request');
  const followed =
    at(response, 'redirected') || // fetch
    at(request, '_redirectable', '_redirectCount') || // axios
    at(response, 'redirectUrls', '0') || // got
    at(response, 'redirects', '0') || // superagent
    at(response, 'context', 'history', '1'); // undici
  if (!followed) return false;
  const isRead = (method: unknown) => /^(GET|HEAD)$/i.test(String(method));
  return isRead(at(request, 'method') ?? 'GET') && !isRead(firstMethodOf(response));
}

function firstMethodOf(response: unknown): unknown {
  const given = at(response, 'request', 'options', '_init'); // got keeps each set of options that it has merged
  if (!Array.isArray(given)) return at(response, 'config', 'method');
  return given.map((options) => at(options, 'method')).findLast(Boolean) ?? 'GET';
}

const isOfFetch = (value: unknown) => tagOf(value) === 'Response';

const isStream = (value: unknown) => typeof at(value, 'pipe') === 'function';

/** A status and headers are not enough, since a row or a result may have those. A response also holds a part of the call. */
export function isResponse(value: unknown): boolean {
  if (!isObject(value) || statusOf(value) === undefined || !headersOf(value)) return false;
  const isOfAxios = isObject(value.config) && 'data' in value && ('statusText' in value || 'adapter' in value.config);
  return isOfFetch(value) || isOfAxios || [value, value.body, value.req].some(isStream);
}

/** An unread body would keep its connection until it is collected. */
export function discardBody(response: unknown): void {
  const ignore = () => {};
  for (const body of [response, at(response, 'body'), at(response, 'data')]) {
    if (isStream(body) && at(body, 'resume')) (body as NodeJS.ReadableStream).on('error', ignore).resume();
    else if (typeof at(body, 'getReader') === 'function') (body as ReadableStream).cancel().catch(ignore);
  }
}

/** Some clients, such as those of Supabase and Resend, never throw. They resolve to `{ data, error }`. */
const isFailedResult = (value: unknown) => at(value, 'data') === null && typeof at(value, 'error', 'message') === 'string';

/** For what a handler or an effect has returned: neither an error nor a failed response may pass for success. */
export function unlessFailure(returned: unknown): unknown {
  if (isError(returned)) throw returned;
  if (isFailedResult(returned))
    throw Object.assign(new Error('the result has an error', { cause: at(returned, 'error') }), { status: statusOf(returned) });
  if (!isResponse(returned)) return returned;
  check(returned);
  return isOfFetch(returned) ? discardBody(returned) : returned;
}
