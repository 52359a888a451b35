import { Abort, onAbort } from './abort.js';
import type { Contract } from './contract.js';
import { invalid } from './errors.js';
import type { Effect, Lease } from './generated/types.js';
import { type Handled, type Handler, Handling } from './handling.js';
import { newId } from './id.js';
import { toJson } from './json.js';
import { Log } from './log.js';
import type { EffectRecord } from './once.js';
import { refuseUnknown } from './options.js';
import type { Kind } from './outcome.js';
import { Aborted } from './settlement.js';
import { checked } from './typed-work.js';
import type { Work } from './work.js';

const workFields = [
  'queue',
  'topic',
  'eventId',
  'deliveryId',
  'key',
  'attempt',
  'headers',
  'entity',
  'tenant',
  'priority',
  'deadline',
  'maybeSent',
  'corrected',
] as const;

/** Besides these two, it takes what the handler is to find in its work. */
export interface RunOptions extends Partial<Pick<Lease, (typeof workFields)[number]>> {
  /** Cancels the delivery. For another cause, abort it with one such as `new Aborted('timeout')`. */
  signal?: AbortSignal;
  /** Holds the payload against the schema of `queue`, as a typed worker does. */
  contract?: Contract;
}

/** How an attempt has ended, in the words of a delivery's history. It has only the members that apply. */
export interface Outcome {
  outcome: 'delivered' | 'duplicate' | 'obsolete' | 'released' | Kind;
  /** As a publisher would get it: by way of JSON. */
  result?: unknown;
  /** Why what the handler has returned would not be kept. */
  resultError?: string;
  /** Why it is obsolete. */
  reason?: string;
  class?: string;
  error?: string;
  /** In milliseconds, of a failure. */
  retryAfter?: number;
  /** In milliseconds, of a release. */
  delay?: number;
  maybeSent?: boolean;
  /** Each value that it has reported. */
  progress?: unknown[];
  /** What a worker would have logged. */
  warnings?: string[];
}

/** Runs a handler on a payload without a server, and resolves to its outcome as a worker would class it. `once` runs each effect. */
export async function runHandler<W extends Work>(
  handler: (work: W) => unknown,
  payload: unknown,
  options: RunOptions = {},
): Promise<Outcome> {
  refuseUnknown(options, [...workFields, 'signal', 'contract']);
  const { signal: given, contract, ...fields } = options;
  if (typeof handler !== 'function') throw invalid('handler', 'must be a function');
  const run = contract ? checked(contract, fields.queue ?? '', handler as Handler) : (handler as Handler);
  const text = toJson(payload, 'payload');
  const claimed = { lease: { ...newLease(), ...fields, payload: JSON.parse(text) }, rawPayload: () => text, local: Number };
  const [signal, progress, warnings] = [new Abort(), [] as unknown[], [] as string[]];
  const unlisten = onAbort(given, () => signal.abort(given?.reason instanceof Aborted ? given.reason : new Aborted('cancelled')));
  const keep = (line: string) => void warnings.push(line);
  const handled = await new Handling(claimed, {
    signal,
    log: new Log({ warn: keep, error: keep }, {}),
    record: newRecord(),
    onProgress: (reported) => progress.push(JSON.parse(reported)),
  }).run(run);
  unlisten();
  const all = Object.entries({
    ...outcomeOf(handled),
    progress: progress.length && progress,
    warnings: warnings.length && warnings,
  });
  return Object.fromEntries(
    all.filter(([name, value]) => (name === 'result' ? value !== undefined : value)),
  ) as unknown as Outcome;
}

function newLease(): Lease {
  const [id, end] = [newId(), new Date(Date.now() + 3_600_000)];
  const ids = { receipt: id, eventId: id, deliveryId: 'dlv_1', key: `key_${id}`, queue: 'test' };
  return { ...ids, payload: null, attempt: 1, maybeSent: false, leaseUntil: end, timeoutAt: end };
}

function newRecord(): EffectRecord {
  const applied = new Map<string, Effect>();
  return {
    begin: async ({ key }) => applied.get(key) ?? { state: 'fresh' },
    finish: async ({ key, applied: isApplied, result }) =>
      isApplied && applied.set(key, { state: 'applied', result: parsed(result) }),
  };
}

const parsed = (json: unknown): unknown => (json === undefined ? undefined : JSON.parse(toJson(json, 'result')));

function outcomeOf({ ending }: Handled): object {
  if (ending.op === 'release') return { outcome: 'released', delay: ending.delay, maybeSent: ending.maybeSent };
  if (ending.op === 'ack') {
    const { outcome = 'delivered', reason, result, resultError } = ending;
    return { outcome, reason, result: parsed(result), resultError };
  }
  const { op, kind, ...failure } = ending;
  return { outcome: kind, ...failure };
}
