// Five guests are to be reminded to pay before their holds lapse. Ada is. Bob pays first, so his reminder is cancelled. Cy's carrier
// keeps throttling. Di moves her booking, and her reminder with it. Ed changes his, and a new reminder takes the old one's place.

import assert from 'node:assert/strict';
import { type Ended, Reknock } from 'reknock';
import { startServer } from 'reknock/testing';
import { mockProvider, post, until } from './stage.js';

type Reminder = { guest: string; seats: number };
const sms = await mockProvider<Reminder>(({ guest }) => (guest === 'cy' ? 429 : 200));
const inventory = await mockProvider<{ release: string }>();

const server = await startServer();
const rk = server.client; // in production: new Reknock()
await rk.queues.set({ name: 'reminders', topics: ['reservation.reminder'] });
await rk.queues.set({ name: 'holds', topics: ['reknock.delivery.expired', 'reknock.delivery.dead'] });

rk.work<Reminder>('reminders', (work) => post(sms.url, work));

// Reknock itself says when a reminder has run out of time, or has died before that.
rk.work<Ended>('holds', async ({ payload, key, signal }) => {
  if (payload.queue === 'reminders') await post(inventory.url, { payload: { release: payload.entity }, key, signal });
});

// The booking service may only publish on its topic. That is enough to move, replace and cancel what it has published.
const { secret } = await rk.tokens.create({ name: 'booking', scopes: ['publish'], topics: ['reservation.>'] });
const booking = new Reknock({ url: server.url, token: secret });

const remind = (payload: Reminder, delay: string, deadline?: Date) => {
  const reservation = `reservation:${payload.guest}`;
  return booking.publish({
    topic: 'reservation.reminder',
    entity: reservation,
    replaceKey: reservation,
    payload,
    delay,
    deadline,
  });
};

const ada = await remind({ guest: 'ada', seats: 1 }, '200ms');

await remind({ guest: 'bob', seats: 1 }, '1h');
await booking.events.cancel({ entity: 'reservation:bob', reason: 'paid' });

const di = await remind({ guest: 'di', seats: 1 }, '7d');
await booking.events.reschedule(di.id, { delay: '300ms' });

await remind({ guest: 'ed', seats: 1 }, '1h');
const ed = await remind({ guest: 'ed', seats: 4 }, '400ms');

await Promise.all([ada, di, ed].map((reminder) => booking.result(reminder)));
await remind({ guest: 'cy', seats: 1 }, '200ms', new Date(Date.now() + 3000));
await until('a hold is released', async () => inventory.calls.length > 0);

const ends: string[] = [];
for await (const { entity, state } of rk.deliveries.list({ queue: 'reminders' })) ends.unshift(`${entity} ${state}`);
console.log(ends);
await server.close();

assert.deepEqual(
  ends.map((end) => end.replace('reservation:', '')),
  ['ada delivered', 'bob cancelled', 'di delivered', 'ed obsolete', 'ed delivered', 'cy expired'],
);
assert.deepEqual(
  sms
    .accepted()
    .map(({ guest, seats }) => `${guest} ${seats}`)
    .sort(),
  ['ada 1', 'di 1', 'ed 4'],
);
assert.deepEqual(inventory.accepted(), [{ release: 'reservation:cy' }]);
