// One tenant has a large backlog, and others have a job now and then.

import { setTimeout as sleep } from 'node:timers/promises';
import { type Job, jobs, now, type Workload } from './workload.js';

export interface TenantJob extends Job {
  tenant: string;
}

/** Each has `slots` handlers, and retries a job eleven times, after a wait that doubles from 2 s. */
export interface SharedQueue {
  publishFor(tenant: string, jobs: TenantJob[]): Promise<unknown>;
  serve(handle: (job: TenantJob) => Promise<void>): Promise<unknown>;
}

export interface Crowd extends Workload {
  /** The jobs of the large tenant. */
  crowd: number;
  /** Whether its calls are answered with 401. */
  revoked: boolean;
}

export const slots = 50;
const callMillis = 20;
const gapMillis = 100;

const jobsOf = (tenant: string, count: number) => jobs(count).map((job) => ({ ...job, tenant }));

/** Returns the calls that were refused within the window if the key is revoked, and otherwise the median wait of the others' jobs. */
export async function besideACrowd(queue: SharedQueue, { crowd, revoked, window }: Crowd): Promise<number> {
  for (let left = crowd; left > 0; left -= 1000) await queue.publishFor('large', jobsOf('large', Math.min(left, 1000)));
  const waits: number[] = [];
  let refused = 0;
  await queue.serve(async ({ tenant, at }) => {
    if (tenant !== 'large') waits.push((now() - at) / 1000);
    await sleep(callMillis);
    if (tenant !== 'large' || !revoked) return;
    refused++;
    throw Object.assign(new Error('the key is revoked'), { status: 401 });
  });
  const others = Math.ceil(window / gapMillis);
  for (let i = 0; i < others; i++) await Promise.all([queue.publishFor(`t${i}`, jobsOf(`t${i}`, 1)), sleep(gapMillis)]);
  if (revoked) return refused;
  while (waits.length < others) await sleep(gapMillis);
  return waits.sort((a, b) => a - b)[others >> 1] ?? 0;
}
