import { randomUUID } from 'node:crypto';
import * as bullmq from 'bullmq';
import { Reknock } from 'reknock';
import { type Job, jobs, type Queue } from './workload.js';

export interface Address {
  address: string;
  token: string;
  queue: string;
}

export class ReknockQueue implements Queue {
  readonly #client: Reknock;
  readonly #name: string;

  constructor({ address, token, queue }: Address) {
    this.#client = new Reknock({ url: address, token });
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
}

export class BullMq implements Queue {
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

  async stock(count: number): Promise<number> {
    const farOff = 30 * 24 * 3600_000;
    for (let left = count; left > 0; left -= 1000) await this.publish(jobs(Math.min(left, 1000)), { delay: farOff });
    return this.#queue.getDelayedCount();
  }
}
