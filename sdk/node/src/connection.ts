import { invalid } from './errors.js';
import { count, type Duration, milliseconds } from './options.js';

export interface ConnectionOptions {
  /** Default: `REKNOCK_URL`, or else `http://127.0.0.1:7411`. */
  url?: string;
  /** Default: `REKNOCK_TOKEN`. */
  token?: string;
  /** Bounds each call, with its retries. Default: 30s. */
  timeout?: Duration;
  /**
   * How often a call is sent again while the server is away. Default: 8, which is about four seconds.
   * A call that could take effect twice is sent again only if it is certain not to have arrived.
   */
  retries?: number;
}

export const connectionOptions = ['url', 'token', 'timeout', 'retries'];

/** The options, checked and with their defaults. */
export interface Connection {
  url: string;
  token: string;
  timeout: number;
  retries: number;
}

export function connectionOf(options: ConnectionOptions): Connection {
  const env = globalThis.process?.env ?? {};
  const token = String(options.token ?? env.REKNOCK_TOKEN ?? '').trim();
  const timeout = milliseconds(options.timeout ?? '30s', 'timeout');
  if (/[^ -~]/.test(token)) throw invalid('token', 'has a character that no token has; copy it again');
  if (timeout === 0) throw invalid('timeout', 'must be above zero');
  const url = checkUrl(options.url ?? (env.REKNOCK_URL || 'http://127.0.0.1:7411'));
  return { url, token, timeout, retries: count(options.retries ?? 8, 0, 'retries') };
}

function checkUrl(text: string): string {
  const whole = String(text).includes('://') ? text : `http://${text}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') throw invalid('url', 'must be one such as http://127.0.0.1:7411');
  return url.href;
}
