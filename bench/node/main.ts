// The benchmark's client in Node.js. It carries out the order in its argument, and prints one figure.

import { type Address, BullMq, ReknockQueue } from './queues.js';
import { latency, throughput, type Workload } from './workload.js';

interface Order extends Address, Workload {
  system: 'reknock' | 'bullmq';
  /** In place of a workload: so many jobs that are not due for long. */
  delayed: number;
}

function carryOut(order: Order): Promise<number> {
  if (order.delayed > 0) return new BullMq(order).stock(order.delayed);
  const queue = order.system === 'bullmq' ? new BullMq(order) : new ReknockQueue(order);
  return order.rate > 0 ? latency(queue, order) : throughput(queue, order);
}

const figure = await carryOut(JSON.parse(process.argv[2] ?? '') as Order);
process.stdout.write(`${figure}\n`, () => process.exit()); // the server is thrown away, so nothing needs draining
