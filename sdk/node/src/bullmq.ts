// Adopts the failed jobs of a BullMQ queue, and redrives them back. It goes through the Queue that it is given, and so loads no BullMQ itself.
//
// A job stays in BullMQ's failed set, and is retried in place. Only so does it keep its id, its logs and its parent.

import { createHash } from 'node:crypto';
import type { Job, JobsOptions, Queue } from 'bullmq';
import type { DeadLetter } from './generated/types.js';
import type { Handler } from './handling.js';
import { rawJson } from './json.js';
import { largestValue } from './lossless.js';
import { count, refuseUnknown } from './options.js';
import { Obsolete, Permanent, Transient } from './outcome.js';
import type { Reknock } from './reknock.js';

/** The payload of an adopted job. */
export interface AdoptedJob<Data = unknown> {
  id: string;
  name: string;
  data: Data;
  opts: JobsOptions;
  timestamp: number;
}

export interface AdoptOptions {
  /** The Reknock queue whose DLQ they go into. Use one for each BullMQ queue. */
  queue: string;
  /** The most to adopt. Those that are known already do not count. */
  limit: number;
  /** For the audit trail. */
  reason: string;
  /** The class that the DLQ is grouped by. Default: the job's name. */
  classOf?: (job: Job) => string;
  onProgress?: (soFar: AdoptedJobs) => void;
}

export interface AdoptedJobs {
  new: number;
  /** They were redriven, and have failed again. */
  again: number;
  known: number;
  /** Their redrives are still under way. The next call takes them. */
  live: number;
  /** They stay in BullMQ alone. */
  refused: { jobId: string; detail: string }[];
}

const perPage = 100;
/** Leaves room in a request for one more job, and for the errors of all. */
const fullRequest = 8 << 20;

/** Takes a queue's failed jobs in as dead deliveries, oldest first. It is safe to repeat, and to run on a timer. */
export async function adoptFailed(rk: Pick<Reknock, 'dlq'>, from: Queue, options: AdoptOptions): Promise<AdoptedJobs> {
  refuseUnknown(options, ['queue', 'limit', 'reason', 'classOf', 'onProgress']);
  const limit = count(options.limit, 1, 'limit');
  const total: AdoptedJobs = { new: 0, again: 0, known: 0, live: 0, refused: [] };
  const failed = await from.getFailedCount(); // so that it ends, however fast more fail
  for (let start = 0; start < failed && total.new + total.again < limit; start += perPage) {
    const jobs = await from.getJobs('failed', start, start + perPage - 1, true);
    while (jobs.length > 0 && total.new + total.again < limit) {
      await offer(rk, nextBatch(jobs, limit - total.new - total.again, total), options, total);
    }
    options.onProgress?.({ ...total, refused: [...total.refused] });
  }
  return total;
}

interface Offered {
  job: Job;
  payload: string;
}

/** Takes jobs off the front. One without a time of failure has been retried since it was listed. */
function nextBatch(jobs: Job[], most: number, total: AdoptedJobs): Offered[] {
  const batch: Offered[] = [];
  for (let bytes = 0; jobs.length > 0 && batch.length < most && bytes < fullRequest; ) {
    const job = jobs.shift() as Job;
    const { id = '', name, data, opts, timestamp } = job;
    const payload = JSON.stringify({ id, name, data, opts, timestamp } satisfies AdoptedJob);
    const size = Buffer.byteLength(payload);
    if (size > largestValue) total.refused.push({ jobId: id, detail: 'it is over 1 MiB' });
    else if (job.finishedOn) batch.push({ job, payload });
    bytes += size;
  }
  return batch;
}

async function offer(rk: Pick<Reknock, 'dlq'>, batch: Offered[], options: AdoptOptions, total: AdoptedJobs): Promise<void> {
  const items = batch.map((offered) => letterOf(offered, options));
  const results = await rk.dlq.import(options.queue, { items, reason: options.reason });
  results.forEach(({ result, error }, i) => {
    if (error) total.refused.push({ jobId: batch[i]?.job.id ?? '', detail: error.detail });
    else total[result as 'new' | 'again' | 'known' | 'live']++;
  });
}

function letterOf({ job, payload }: Offered, { queue, classOf }: AdoptOptions): DeadLetter {
  const id = job.id ?? '';
  // A job's id may be used again once the job is gone.
  const digest = createHash('sha256').update(JSON.stringify([job.queueQualifiedName, id, job.timestamp]));
  return {
    id: `${queue}:${digest.digest('base64url').slice(0, 16)}`,
    key: id.startsWith('key_') ? id : undefined,
    entity: /^[ -~]{1,255}$/.test(id) ? id : undefined,
    payload: rawJson(payload),
    class: (classOf?.(job) ?? job.name)?.slice(0, 128),
    error: job.failedReason?.slice(0, 4096),
    attempts: Math.max(job.attemptsMade, 1),
    diedAt: new Date(job.finishedOn ?? 0),
  };
}

/**
 * Makes the handler that sends redriven jobs back: `rk.work('sms', returnTo(queue))`. A job gets its attempts afresh.
 * One that BullMQ has removed meanwhile is added again, under the delivery's key as its id.
 */
export function returnTo(queue: Queue): Handler<AdoptedJob> {
  return async ({ payload, key, corrected }) => {
    if (typeof payload?.id !== 'string' || typeof payload.name !== 'string')
      throw new Permanent('bad_payload', 'it is no adopted job: it needs id, name, data, opts and timestamp');
    const original = await queue.getJob(payload.id);
    const job = original?.timestamp === payload.timestamp ? original : await queue.getJob(key);
    if (!job) return void (await queue.add(payload.name, payload.data, { ...lasting(payload.opts), jobId: key }));
    const state = await job.getState();
    if (state === 'completed') throw new Obsolete('the job has been completed');
    if (state === 'unknown') throw new Transient('job_removed', 'the job was removed just now');
    if (state !== 'failed') return; // it is on its way already
    if (corrected) await job.updateData(payload.data);
    await resetOnVersion5(queue, job);
    await job.retry('failed', { resetAttemptsMade: true, resetAttemptsStarted: true });
  };
}

/** What BullMQ 5 offers of its connection. Version 6 has a backend in its place. */
interface Version5 {
  client?: Promise<{ hdel(key: string, ...fields: string[]): Promise<unknown> }>;
}

/** Before 5.66, `retry` takes no options, and a job would come back with its attempts spent. */
async function resetOnVersion5(queue: Queue, job: Job): Promise<void> {
  const redis = await (queue as Version5).client;
  await redis?.hdel(queue.toKey(job.id ?? ''), 'attemptsMade', 'atm', 'ats');
}

/** The options that are about how a job runs. The others were about its first adding, and could keep it from being added. */
function lasting(opts: JobsOptions = {}): JobsOptions {
  const { attempts, backoff, priority, lifo, removeOnComplete, removeOnFail, keepLogs, stackTraceLimit } = opts;
  const all = { attempts, backoff, priority, lifo, removeOnComplete, removeOnFail, keepLogs, stackTraceLimit };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
}
