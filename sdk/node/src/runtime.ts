import type { Signal } from './abort.js';
import type { HeadersLike } from './headers.js';

export interface HttpRequest {
  method: string;
  /** With the query, from the root of the server's origin. */
  path: string;
  headers: Record<string, string>;
  body?: string;
}

export interface HttpReply {
  status: number;
  headers: HeadersLike;
  text: string;
}

/** What a client needs of the runtime that it is in. There is one for Node.js, and one for those that have only `fetch`. */
export interface Runtime {
  exchange(server: URL, request: HttpRequest, signal: Signal): Promise<HttpReply>;
  /** Whether another try may help after `exchange` has failed so, and cannot have the call take effect twice. */
  mayResend(error: unknown, repeatable: boolean): boolean;
  /** Returns what has the action run once the calls that are being made now have gathered. */
  deferred(action: () => void): () => void;
  byteLength(text: string): number;
  /** Whether a call may travel with those that another task has made, or wait for them. */
  readonly sharesRequests: boolean;
}
