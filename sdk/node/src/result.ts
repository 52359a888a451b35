// Waiting for what a handler returns.

import { type Abort, asAbortSignal, sleep, within } from './abort.js';
import { invalid, ReknockError } from './errors.js';
import type { DeliveryResult } from './generated/types.js';
import type { Deliveries } from './operator.js';
import { type Duration, milliseconds, refuseUnknown } from './options.js';
import { pollTime } from './poll.js';
import { passing, pauseAfter } from './retry.js';

export interface DeliveryOf<Queue extends string = string> {
  readonly id: string;
  readonly queue: Queue;
}

/** What `publish` has resolved to, if that has one delivery, or one of its `deliveries`. */
export type ResultOf<Queue extends string = string> = DeliveryOf<Queue> | { readonly deliveries: readonly DeliveryOf<Queue>[] };

export interface ResultOptions {
  /** How long to wait. The work goes on after that. Default: for as long as it is live. */
  timeout?: Duration;
  signal?: AbortSignal;
  /** Is given the handler's progress when that has changed, once a second at most. */
  onProgress?: (progress: unknown) => void;
}

export function deliveryIn(of: ResultOf): DeliveryOf {
  const deliveries = of && 'deliveries' in of ? of.deliveries : [of];
  const [only] = deliveries;
  if (deliveries.length !== 1) throw invalid('the event', `has ${deliveries.length} deliveries; pass one of its deliveries`);
  if (typeof only?.queue !== 'string')
    throw invalid('the argument', 'must be what publish has resolved to, or one of its deliveries');
  return only;
}

/** How long after the timeout the server's answer is still waited for. */
const lastAnswer = 1000;

const isLive = ({ state }: DeliveryResult) => ['pending', 'retrying', 'leased', 'paused'].includes(state);

export async function awaitResult(deliveries: Deliveries, id: string, options: ResultOptions): Promise<unknown> {
  refuseUnknown(options, ['timeout', 'signal', 'onProgress']);
  const { timeout, signal, onProgress } = options;
  const end = performance.now() + (timeout === undefined ? Number.POSITIVE_INFINITY : milliseconds(timeout, 'timeout'));
  const left = () => Math.max(end - performance.now(), 0);
  let told: string | undefined;
  for (let failures = 0; ; ) {
    const wait = Math.min(left(), onProgress ? 1000 : pollTime);
    const ask = (until: Abort) => deliveries.result(id, { wait, signal: asAbortSignal(until) });
    const found = await within(left() + lastAnswer, signal, ask).catch(async (error: unknown) => {
      signal?.throwIfAborted();
      if (left() === 0 && (passing(error) || !(error instanceof ReknockError)))
        throw new ReknockError('timeout', `the server has not said how delivery ${id} stands`, { cause: error });
      if (!passing(error)) throw error;
      await sleep(Math.min(pauseAfter(failures++, error), left()), signal); // the work outlasts a restart, and so does the wait
    });
    if (!found) continue;
    if (!isLive(found) || left() === 0) return valueIn(id, found);
    if (found.progress !== undefined && JSON.stringify(found.progress) !== told) onProgress?.(found.progress);
    told = JSON.stringify(found.progress);
  }
}

function valueIn(id: string, delivery: DeliveryResult): unknown {
  const { state, resultError } = delivery;
  if (state === 'delivered' && !resultError) return delivery.result;
  const failure = delivery.class ? ` (${delivery.class}): ${delivery.error ?? ''}` : '';
  const error =
    state === 'delivered'
      ? new ReknockError('result_lost', `delivery ${id} was delivered, but its result is lost: ${resultError}`)
      : new ReknockError(isLive(delivery) ? 'timeout' : 'not_delivered', `delivery ${id} is ${state}${failure}`);
  throw Object.assign(error, { delivery });
}
