import type { Event as WireEvent } from './generated/types.js';
import type { RawJson } from './json.js';

/** Something that happened. */
export interface Event<P = unknown> extends WireEvent {
  /** Any JSON value, up to 1 MiB. */
  payload: P | RawJson;
}

/** The last event of a replace key or a debounce key is the one that counts, so its order matters as much as that of an order key. */
export function lineOf({ orderKey, replaceKey, debounce }: Event): string | undefined {
  if (orderKey) return `order ${orderKey}`;
  return replaceKey ? `replace ${replaceKey}` : debounce && `debounce ${debounce.key}`;
}
