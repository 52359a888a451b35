import type { Signal } from './abort.js';
import { type Problem, ReknockError, refusal } from './errors.js';
import { retryAfterIn } from './headers.js';
import { wasRefused } from './retry.js';
import type { HttpReply, Runtime } from './runtime.js';
import { describe } from './thrown.js';

export interface Answer {
  text: string;
  json: unknown;
}

/** Makes single requests to one server. */
export class Transport {
  readonly #base: URL;
  readonly #token: string;

  constructor(
    { url, token }: { url: string; token: string },
    readonly runtime: Runtime,
  ) {
    this.#base = new URL(url);
    this.#token = token;
  }

  async send(method: string, route: string, body: string | undefined, signal: Signal): Promise<Answer> {
    const { status, headers, text } = await this.#exchange(method, route, body, signal);
    const json = parse(text);
    if (status === 200 && json !== undefined) return { text, json };
    const details = { status, retryAfter: retryAfterIn(headers) };
    if (!isProblem(json)) {
      const hint = text.startsWith('Client sent an HTTP request to an HTTPS server') ? '; begin its URL with https://' : '';
      throw new ReknockError('unreachable', `${this.#base.origin} answered ${status}, and not as Reknock does${hint}`, details);
    }
    if (status === 401 && !this.#token) json.detail = 'there is no token; set REKNOCK_TOKEN, or pass one to new Reknock()';
    throw refusal(json, details);
  }

  unreachable(cause: unknown): ReknockError {
    const why = describe(cause) + (wasRefused(cause) ? '; start it, or check the url or REKNOCK_URL' : '');
    return new ReknockError('unreachable', `cannot reach the server at ${this.#base.origin}: ${why}`, { cause });
  }

  async #exchange(method: string, route: string, body: string | undefined, signal: Signal): Promise<HttpReply> {
    const path = `${this.#base.pathname.replace(/\/+$/, '')}/v1/${route}`;
    const headers = { authorization: `Bearer ${this.#token}`, 'content-type': 'application/json' };
    try {
      return await this.runtime.exchange(this.#base, { method, path, headers, body }, signal);
    } catch (error) {
      throw this.unreachable(signal.aborted ? signal.reason : error);
    }
  }
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function isProblem(json: unknown): json is Problem {
  const { code, detail }: Partial<Problem> = json ?? {};
  return typeof code === 'string' && typeof detail === 'string';
}
