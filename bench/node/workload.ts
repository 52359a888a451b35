// The workloads of ../workload.go, which says what they are. A client that fails ends the process.

import { setTimeout as sleep } from 'node:timers/promises';

export interface Job {
  /** In microseconds. */
  at: number;
  pad: string;
}

export interface Queue {
  publish(jobs: Job[]): Promise<unknown>;
  work(handle: (job: Job) => void): void;
  completed(): Promise<number>;
}

/** Times are in milliseconds. */
export interface Workload {
  producers: number;
  perCall: number;
  rate: number;
  backlog: number;
  warmUp: number;
  window: number;
}

const pad = 'x'.repeat(224);
export const now = () => Math.round((performance.timeOrigin + performance.now()) * 1000);

export function jobs(count: number): Job[] {
  return new Array<Job>(count).fill({ at: now(), pad });
}

export async function throughput(queue: Queue, { producers, perCall, backlog, warmUp, window }: Workload): Promise<number> {
  let room = backlog;
  const held: (() => void)[] = [];
  queue.work(() => {
    if (++room < perCall || held.length === 0) return;
    room -= perCall;
    held.shift()?.();
  });
  const produce = async () => {
    for (;;) {
      if (room >= perCall) room -= perCall;
      else await new Promise<void>((go) => held.push(go));
      await queue.publish(jobs(perCall));
    }
  };
  for (let i = 0; i < producers; i++) void produce();

  const count = async (wait: number) => {
    await sleep(wait);
    return { at: performance.now(), completed: await queue.completed() };
  };
  const [first, last] = [await count(warmUp), await count(window)];
  return ((last.completed - first.completed) * 1000) / (last.at - first.at);
}

export async function latency(queue: Queue, { rate, warmUp, window }: Workload): Promise<number> {
  const from = now() + warmUp * 1000;
  const waits: number[] = [];
  queue.work(({ at }) => {
    if (at >= from) waits.push((now() - at) / 1000);
  });
  setInterval(() => void queue.publish(jobs(1)), 1000 / rate);
  await sleep(warmUp + window);
  const median = waits.sort((a, b) => a - b)[waits.length >> 1];
  if (median === undefined) throw new Error('no job reached a handler');
  return median;
}
