import { randomUUID } from 'node:crypto';
import * as bullmq from 'bullmq';
import * as pgboss from 'pg-boss';
import { Reknock } from 'reknock';
import { type SharedQueue, slots, type TenantJob } from './tenants.js';
import { type Job, jobs, type Queue } from './workload.js';

export interface Address {
  address: string;
  token: string;
  queue: string;
}

export class ReknockQueue implements Queue, SharedQueue {
  readonly #client: Reknock;
  readonly #name: string;

  constructor({ address, token, queue }: Address) {
    this.#client = new Reknock({ url: address, token, logger: { warn() {}, error: console.error } });
    this.#name = queue;
  }

  /** The SDK has no call for many: those that are made together travel together. */
  publish(all: Job[]): Promise<unknown> {
    return Promise.all(all.map((payload) => this.#client.publish({ id: randomUUID(), queues: [this.#name], payload })));
  }

  work(handle: (job: Job) => void): void {
    this.#client.work<Job>(this.#name, ({ payload }) => handle(payload), { concurrency: 200 });
  }

  async completed(): Promise<number> {
    return (await this.#client.queues.get(this.#name)).counts.delivered;
  }

  publishFor(tenant: string, all: TenantJob[]): Promise<unknown> {
    return Promise.all(all.map((payload) => this.#client.publish({ queues: [this.#name], tenant, payload })));
  }

  async serve(handle: (job: TenantJob) => Promise<void>): Promise<void> {
    this.#client.work<TenantJob>(this.#name, ({ payload }) => handle(payload), { concurrency: slots });
  }
}

export class BullMq implements Queue, SharedQueue {
  readonly #queue: bullmq.Queue<Job>;
  readonly #connection: { host: string; port: number };

  constructor({ address, queue }: Address) {
    const { hostname, port } = new URL(`redis://${address}`);
    this.#connection = { host: hostname, port: Number(port) };
    this.#queue = new bullmq.Queue<Job>(queue, { connection: this.#connection });
  }

  publish(all: Job[], opts?: bullmq.BulkJobOptions): Promise<unknown> {
    if (all.length === 1 && all[0]) return this.#queue.add('job', all[0], opts);
    return this.#queue.addBulk(all.map((data) => ({ name: 'job', data, opts })));
  }

  work(handle: (job: Job) => void): void {
    new bullmq.Worker<Job>(this.#queue.name, async ({ data }) => handle(data), {
      connection: this.#connection,
      concurrency: 200,
    });
  }

  completed(): Promise<number> {
    return this.#queue.getCompletedCount();
  }

  /** Groups are only in the paid edition. */
  publishFor(_: string, all: TenantJob[]): Promise<unknown> {
    return this.publish(all, { attempts: 12, backoff: { type: 'exponential', delay: 2000 } });
  }

  async serve(handle: (job: TenantJob) => Promise<void>): Promise<void> {
    new bullmq.Worker<TenantJob>(this.#queue.name, ({ data }) => handle(data), {
      connection: this.#connection,
      concurrency: slots,
    });
  }

  async stock(count: number): Promise<number> {
    const farOff = 30 * 24 * 3600_000;
    for (let left = count; left > 0; left -= 1000) await this.publish(jobs(Math.min(left, 1000)), { delay: farOff });
    return this.#queue.getDelayedCount();
  }
}

export class PgBoss implements SharedQueue {
  readonly #boss: Promise<pgboss.PgBoss>;
  readonly #name: string;

  constructor({ address, queue }: Address) {
    this.#name = queue;
    this.#boss = new pgboss.PgBoss(address).start().then(async (boss) => {
      await boss.createQueue(queue, { retryLimit: 11, retryDelay: 2, retryBackoff: true });
      return boss;
    });
  }

  async publishFor(id: string, all: TenantJob[]): Promise<unknown> {
    return (await this.#boss).insert(
      this.#name,
      all.map((data) => ({ data, group: { id } })),
    );
  }

  /** One group may have a fifth of the slots. With four fifths the others wait for seconds, since that cap is seldom reached. */
  async serve(handle: (job: TenantJob) => Promise<void>): Promise<unknown> {
    const batchSize = 10;
    const options = {
      localConcurrency: slots / batchSize,
      batchSize,
      groupConcurrency: batchSize,
      pollingIntervalSeconds: 0.5,
      burstWhenBatchFull: true,
    };
    return (await this.#boss).work<TenantJob>(this.#name, options, (batch) => Promise.all(batch.map(({ data }) => handle(data))));
  }
}
