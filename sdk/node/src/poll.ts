import type { Signal } from './abort.js';
import type { Api } from './api.js';
import type { ConsumeRequest } from './generated/types.js';

/** How long a long poll waits. It is well within the minute after which many proxies hang up. */
export const pollTime = 20_000;

/** Ends a poll, and releases what it may have been granted. */
export async function handBack(api: Api, request: ConsumeRequest, signal: Signal): Promise<void> {
  const { items } = await api.call('queue/consume', { ...request, heldOnly: true }, { repeatable: true, signal });
  await Promise.all(items.map(({ receipt }) => api.settle({ op: 'release', receipt }, signal)));
}
