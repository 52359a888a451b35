// Five messages die of two causes. One event is redriven, then one class, and a hopeless one is refused at the limit.

import assert from 'node:assert/strict';
import type { Selector } from 'reknock';
import { startServer } from 'reknock/testing';
import { mockProvider, post } from './stage.js';

let hasCredit = false;
const sms = await mockProvider<{ to: string }>(({ to }) => (to === 'nobody' ? 422 : hasCredit ? 200 : 402));

const server = await startServer();
const rk = server.client; // in production: new Reknock()
await rk.queues.set({ name: 'sms', maxRedrives: 1 });
const workOff = () => rk.work('sms', (work) => post(sms.url, work), { untilIdle: true }).done;

async function redrive(selector: Selector, reason: string) {
  const { selected, refused } = await rk.dlq.redrive('sms', { ...selector, limit: 100, reason });
  console.log(`${reason}: ${selected} selected, ${refused.redriveLimit} refused`);
  await workOff();
  return [selected, refused.redriveLimit];
}

for (const to of ['ada', 'bob', 'cy', 'dee', 'nobody'])
  await rk.publish({ id: `welcome:${to}`, queues: ['sms'], payload: { to } });
await workOff();
for await (const group of rk.dlq.groups('sms')) console.log(`${group.count} dead of ${group.class}`);

hasCredit = true;
await redrive({ eventId: 'welcome:cy' }, 'cy is waiting');
assert.deepEqual(sms.accepted(), [{ to: 'cy' }]);

await redrive({ class: 'http_402' }, 'the account is topped up');
assert.deepEqual(
  sms
    .accepted()
    .map(({ to }) => to)
    .sort(),
  ['ada', 'bob', 'cy', 'dee'],
);

assert.deepEqual(await redrive({ class: 'http_422' }, 'worth a try'), [1, 0]);
assert.deepEqual(await redrive({ class: 'http_422' }, 'and another'), [0, 1]);
assert.equal(sms.calls.filter((call) => call.body.to === 'nobody').length, 2);
await server.close();
