// A bulk correction: it selects, and then reads, rewrites and writes payloads a batch at a time.

import type { Api } from './api.js';
import { mostItems } from './batcher.js';
import { decode } from './codec.js';
import type { Selector } from './dlq.js';
import { codeOf, invalid, refusal } from './errors.js';
import { parseExactly, writeExactly } from './exact.js';
import type { Delivery, RevealedPayloads } from './generated/types.js';
import { asJson, sourcesIn } from './json.js';
import { largestValue } from './lossless.js';
import { count } from './options.js';

export interface BulkCorrection extends Selector {
  /** Names the correction, in letters, digits, '.', '_' and '-'. A delivery that has had it is passed over. */
  id: string;
  /** The most to take, longest dead first. Those that have had it do not count. */
  limit: number;
  reason: string;
  /** Also takes those that someone has corrected by hand since they last failed. */
  includeCorrected?: boolean;
  /** Changes nothing, and only calls `rewrite` for the first three, to fill `samples`. */
  dryRun?: boolean;
  /** Is called after each batch. */
  onProgress?: (done: Corrected) => void;
  /** Ends it after the batch that is under way. */
  signal?: AbortSignal;
}

/** Returns the new payload. A number that a double cannot hold comes as an `ExactNumber`, and keeps its digits. */
export type Rewrite<P = unknown> = (payload: P, delivery: Delivery) => unknown;

export interface Corrected {
  selected: number;
  /** Were passed over, having had this correction. */
  alreadyDone: number;
  /** Were passed over, having been corrected by hand. */
  byHand: number;
  /** More match than the limit allowed. */
  more: boolean;
  corrected: number;
  /** `rewrite` has returned them as they were. */
  unchanged: number;
  /** Someone else had changed them. */
  skipped: number;
  failed: number;
  /** The first three, as JSON text. */
  samples: { deliveryId: string; before: string; after: string }[];
  /** The first ten of the failed. */
  failures: { deliveryId: string; error: unknown }[];
}

interface Item {
  delivery: Delivery;
  before?: string;
  after?: string;
  error?: unknown;
}

const [sampled, failuresKept, mostCorrected] = [3, 10, 100_000];
/** Bounds the payloads of one request, however much a rewrite adds. */
const batchSize = 4 << 20;

export async function correctDead(api: Api, request: BulkCorrection, rewrite: Rewrite): Promise<Corrected> {
  const { id, limit, reason, includeCorrected, dryRun, onProgress, signal, ...selector } = request;
  if (typeof id !== 'string' || !/^[\w.-]{1,128}$/.test(id))
    throw invalid('id', "must name the correction in letters, digits, '.', '_' and '-'");
  if (count(limit, 1, 'limit') > mostCorrected) throw invalid('limit', `may be ${mostCorrected} at most`);
  if (typeof rewrite !== 'function') throw invalid('rewrite', 'must be a function');
  const { chosen, ...found } = await select(api, selector, request);
  const done: Corrected = {
    selected: chosen.length,
    ...found,
    corrected: 0,
    unchanged: 0,
    skipped: 0,
    failed: 0,
    samples: [],
    failures: [],
  };
  for (let left = dryRun ? chosen.slice(0, sampled) : chosen; left.length > 0; ) {
    signal?.throwIfAborted();
    const batch = await rewritten(await reveal(api, left.slice(0, mostItems), reason), rewrite);
    if (!dryRun) await save(api, batch, id, reason);
    for (const item of batch) tally(done, item, dryRun);
    left = left.slice(batch.length);
    onProgress?.({ ...done });
  }
  return done;
}

async function select(api: Api, selector: Selector, { id, limit, includeCorrected }: BulkCorrection) {
  const found = { chosen: [] as Delivery[], alreadyDone: 0, byHand: 0, more: false };
  for await (const delivery of api.list('dlq/list', { ...selector, oldestFirst: true })) {
    if (delivery.correctionIds?.includes(id)) found.alreadyDone++;
    else if (delivery.correctedByHand && !includeCorrected) found.byHand++;
    else if (found.chosen.length < limit) found.chosen.push(delivery);
    else return { ...found, more: true };
  }
  return found;
}

const versionOf = ({ id, revision }: Delivery) => ({ deliveryId: id, revision });

/** Returns as many of the first as one answer holds. */
async function reveal(api: Api, deliveries: Delivery[], reason: string): Promise<Item[]> {
  const { text, json } = await api.answer('dlq/reveal', { items: deliveries.map(versionOf), reason }, { repeatable: true });
  const payloads = sourcesIn(text, 'payload', 3).values(); // {"items":[{
  return (decode('RevealedPayloads', json) as RevealedPayloads).items.map(({ error }, i) => {
    const delivery = deliveries[i] as Delivery;
    return error ? { delivery, error: refusal(error) } : { delivery, before: payloads.next().value };
  });
}

/** Returns as many of the first as one request holds. */
async function rewritten(items: Item[], rewrite: Rewrite): Promise<Item[]> {
  let size = 0;
  for (const [i, item] of items.entries()) {
    if (size > batchSize) return items.slice(0, i);
    try {
      if (item.before !== undefined) item.after = await changed(item.before, item.delivery, rewrite);
    } catch (error) {
      item.error = error ?? invalid('rewrite', 'has thrown nothing');
    }
    size += 3 * (item.after?.length ?? 0); // at most, in UTF-8
  }
  return items;
}

async function changed(before: string, delivery: Delivery, rewrite: Rewrite): Promise<string | undefined> {
  const value = await rewrite(parseExactly(before), delivery);
  if (value === undefined || (value === null && before !== 'null'))
    throw invalid('rewrite', `has returned ${value}; return the payload, changed or not`);
  const after = writeExactly(value, 'payload');
  if (after.length > largestValue) throw invalid('payload', 'is over 1 MiB');
  return after === before || after === writeExactly(parseExactly(before), 'payload') ? undefined : after;
}

async function save(api: Api, batch: Item[], id: string, reason: string): Promise<void> {
  const sent = batch.filter(({ after }) => after !== undefined);
  if (sent.length === 0) return;
  const items = sent.map(({ delivery, after = '' }) => ({ ...versionOf(delivery), payload: asJson(after) }));
  const results = await api.call('dlq/correct', { id, reason, items }, { repeatable: true });
  for (const [i, { error }] of results.items.entries()) if (error) (sent[i] as Item).error = refusal(error);
}

function tally(done: Corrected, { delivery, before, after, error }: Item, dryRun = false): void {
  if (before !== undefined && !error && done.samples.length < sampled)
    done.samples.push({ deliveryId: delivery.id, before, after: after ?? before });
  if (['wrong_state', 'not_found'].includes(codeOf(error) ?? '')) done.skipped++;
  else if (error === undefined && after === undefined) done.unchanged++;
  else if (error === undefined) done.corrected += dryRun ? 0 : 1;
  else if (++done.failed <= failuresKept) done.failures.push({ deliveryId: delivery.id, error });
}
