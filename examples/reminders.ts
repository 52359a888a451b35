// Three guests are to be reminded to pay before their holds lapse. One is, one has paid by then, and one's carrier keeps throttling.

import assert from 'node:assert/strict';
import { type Ended, Obsolete } from 'reknock';
import { startServer } from 'reknock/testing';
import { mockProvider, post, until } from './stage.js';

const sms = await mockProvider<{ guest: string }>(({ guest }) => (guest === 'cy' ? 429 : 200));
const inventory = await mockProvider<{ release: string }>();
const paid = new Set(['bob']);

const server = await startServer();
const rk = server.client; // in production: new Reknock()
await rk.queues.set({ name: 'reminders' });
await rk.queues.set({ name: 'holds', topics: ['reknock.delivery.expired', 'reknock.delivery.dead'] });

rk.work<{ guest: string }>('reminders', async (work) => {
  if (paid.has(work.payload.guest)) throw new Obsolete('paid meanwhile');
  await post(sms.url, work);
});

// Reknock itself says when a reminder has run out of time, or has died before that.
rk.work<Ended>('holds', async ({ payload, key, signal }) => {
  if (payload.queue === 'reminders') await post(inventory.url, { payload: { release: payload.entity }, key, signal });
});

const deadline = new Date(Date.now() + 5000);
for (const guest of ['ada', 'bob', 'cy']) {
  await rk.publish({
    id: `remind:${guest}`,
    queues: ['reminders'],
    entity: `reservation:${guest}`,
    payload: { guest },
    delay: '200ms',
    deadline,
  });
}
await until('a hold is released', async () => inventory.calls.length > 0);

const ends: Record<string, string> = {};
for await (const { entity, state } of rk.deliveries.list({ queue: 'reminders' })) ends[String(entity)] = state;
console.log(ends);
await server.close();

assert.deepEqual(ends, { 'reservation:ada': 'delivered', 'reservation:bob': 'obsolete', 'reservation:cy': 'expired' });
assert.deepEqual(sms.accepted(), [{ guest: 'ada' }]);
assert.deepEqual(inventory.accepted(), [{ release: 'reservation:cy' }]);
