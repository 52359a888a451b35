// The benchmark's client in Node.js. It carries out the order in its argument, and prints one figure.

import { type Address, BullMq, PgBoss, ReknockQueue } from './queues.js';
import { besideACrowd, type Crowd } from './tenants.js';
import { latency, throughput } from './workload.js';

interface Order extends Address, Crowd {
  system: 'reknock' | 'bullmq' | 'pg-boss';
  /** In place of a workload: so many jobs that are not due for long. */
  delayed: number;
}

function carryOut(order: Order): Promise<number> {
  if (order.delayed > 0) return new BullMq(order).stock(order.delayed);
  if (order.system === 'pg-boss') return besideACrowd(new PgBoss(order), order);
  const queue = order.system === 'bullmq' ? new BullMq(order) : new ReknockQueue(order);
  if (order.crowd > 0) return besideACrowd(queue, order);
  return order.rate > 0 ? latency(queue, order) : throughput(queue, order);
}

const figure = await carryOut(JSON.parse(process.argv[2] ?? '') as Order);
process.stdout.write(`${figure}\n`, () => process.exit()); // the server is thrown away, so nothing needs draining
