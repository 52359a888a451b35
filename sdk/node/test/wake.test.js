import assert from 'node:assert/strict';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { Permanent, verifyWebhook } from 'reknock';
import { eventually, gate, rig, serve } from './rig.js';

const secret = `whsec_${Buffer.alloc(32, 1).toString('base64')}`;

/** A queue whose webhook answers 202, and keeps the calls. */
async function waking(t) {
  const calls = [];
  const url = await serve(t, async (request, response) => {
    calls.push(verifyWebhook({ secret, headers: request.headers, body: await buffer(request) }));
    response.writeHead(202).end();
  });
  const made = await rig(t, { push: { webhook: { url, secrets: [secret] }, settle: 'consumer' } });
  const next = () => eventually(() => calls.length > 0).then(() => calls.shift());
  return { ...made, next };
}

test('a wake-up runs its handler once, however many consumers are given it', async (t) => {
  const { rk, send, next, outcomes, counts } = await waking(t);
  const id = await send({ n: 1 });
  const pushed = await next();
  assert.deepEqual(await counts(), { leased: 1 });

  const [started, finish, payloads] = [gate(), gate(), []];
  const handler = ({ payload }) => {
    payloads.push(payload);
    started.open();
    return finish;
  };
  const first = rk.wake('q', pushed, handler);
  await started;
  const body = JSON.stringify({ receipt: pushed.receipt });
  assert.equal(await rk.wake('q', body, handler), false);
  finish.open();
  assert.equal(await first, true);
  assert.equal(await rk.wake('q', Buffer.from(body), handler), false);
  assert.deepEqual([payloads, await outcomes(id)], [[{ n: 1 }], ['delivered']]);
});

test('what the handler throws is the outcome, and no failure of wake', async (t) => {
  const { rk, send, next, outcomes } = await waking(t);
  const id = await send();
  assert.equal(await rk.wake('q', await next(), () => Promise.reject(new Permanent('p'))), true);
  assert.deepEqual(await outcomes(id), ['permanent']);
});

test('wake rejects for a message that must not be acknowledged as done', async (t) => {
  const { rk, send, next } = await waking(t);
  await send();
  const pushed = await next();
  await rk.queues.set({ name: 'other' });
  for (const message of ['{"n":1}', 'text', 'null', undefined])
    await assert.rejects(rk.wake('q', message, assert.fail), /is no wake-up/);
  await assert.rejects(rk.wake('other', pushed, assert.fail), /another queue/);
  await assert.rejects(rk.wake('q', pushed, assert.fail, { signal: AbortSignal.abort() }), { code: 'shutdown' });
  assert.equal(await rk.wake('q', pushed, () => {}), true);
});
