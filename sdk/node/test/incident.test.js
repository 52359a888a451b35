import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ExactNumber, Permanent, rawJson } from 'reknock';
import { all, proxy, rig } from './rig.js';

const why = { reason: 'a test' };
const once = { retry: { maxAttempts: 1 } };

function readEta({ payload }) {
  return payload.order.eta;
}

test('one TypeError is one group, with its stack, and is corrected and redriven across queues', async (t) => {
  const { rk } = await rig(t, { ...once, topics: ['t'] });
  await rk.queues.set({ name: 'other', topics: ['t'], ...once });
  await Promise.all(Array.from({ length: 600 }, (_, eta) => rk.publish({ topic: 't', payload: { eta } })));
  const drain = () =>
    Promise.all(['q', 'other'].map((queue) => rk.work(queue, readEta, { concurrency: 200, untilIdle: true }).done));
  await drain();

  const [group, ...others] = await all(rk.dlq.groups({}));
  assert.deepEqual([group.count, group.queues, others], [1200, ['other', 'q'], []]);
  assert.match(group.stack, /^TypeError\nat readEta \(.*incident\.test\.js:\d+:\d+\)$/);

  const { errorGroup } = group;
  const correction = { errorGroup, id: 'nest', limit: 5000, ...why };
  const nest = (payload) => ({ order: payload });
  const preview = await rk.dlq.correct({ ...correction, dryRun: true }, nest);
  assert.deepEqual([preview.selected, preview.corrected, preview.samples.length], [1200, 0, 3]);
  const interrupt = new AbortController();
  await assert.rejects(rk.dlq.correct({ ...correction, signal: interrupt.signal, onProgress: () => interrupt.abort() }, nest));
  const { alreadyDone, corrected } = await rk.dlq.correct(correction, nest);
  assert.deepEqual([alreadyDone, corrected], [1000, 200]);

  await assert.rejects(rk.dlq.redrive({ errorGroup: undefined, limit: 1, ...why }), /errorGroup is undefined/);
  await assert.rejects(rk.dlq.dismiss(undefined, { limit: 1, ...why }), { code: 'invalid' });
  assert.deepEqual(await rk.dlq.dismiss({ queues: ['other'], limit: 400, ...why }), { dismissed: 400 });
  const { id } = await rk.dlq.redrive({ errorGroup, limit: 5000, ...why });
  await drain();
  assert.deepEqual([(await rk.redrives.get(id)).delivered, await all(rk.dlq.list({}))], [800, []]);
});

test('a correction keeps the digits of numbers, and leaves alone what it fails on or what has changed', async (t) => {
  const { rk, send } = await rig(t);
  const texts = [
    '{"id":9007199254740993,"pi":3.14159265358979323846,"far":1e999,"price":1.50,"s":"12345678901234567890"}',
    '"throws"',
    '"forgets"',
    '[ 1.0 ]',
    '"raced"',
  ];
  const ids = [];
  for (const text of texts) ids.push(await send(rawJson(text)));
  await rk.work('q', () => Promise.reject(new Permanent('c')), { untilIdle: true }).done;
  const done = await rk.dlq.correct({ id: 'c', limit: 9, ...why }, async (payload, { id }) => {
    if (payload === 'throws') throw new Error('no');
    if (payload === 'raced') return (await rk.deliveries.correct(id, { payload: 'by hand', ...why })).id;
    if (payload.id instanceof ExactNumber) return { ...structuredClone(payload), price: payload.price * 2 };
    return Array.isArray(payload) ? payload : undefined;
  });
  assert.deepEqual([done.corrected, done.failed, done.unchanged, done.skipped], [1, 2, 1, 1]);
  const now = await Promise.all(ids.map(async (id) => (await rk.deliveries.payload(id)).rawPayload));
  assert.deepEqual(now, [texts[0].replace('1.50', '3'), ...texts.slice(1, 4), '"by hand"']);

  const dry = (rewrite, more) => rk.dlq.correct({ id: 'd', limit: 9, dryRun: true, ...why, ...more }, rewrite);
  for (const rewrite of [({ id }) => id + 1, (payload) => JSON.stringify(payload), () => null])
    assert.equal((await dry(rewrite, { deliveryIds: [ids[0]] })).failed, 1);
  assert.deepEqual([(await dry(String)).byHand, (await dry(String, { includeCorrected: true })).selected], [1, 5]);
});

test('a stack is that of the innermost cause, has no message, and does not cost the nack', async (t) => {
  const { server, rk, connect, send } = await rig(t);
  const way = await proxy(t, server);
  const inner = () => new RangeError('a secret\n    at looksLikeAFrame (x.js:1:1)');
  const fail = () => Promise.reject(new Permanent('c', inner()));
  const [sent, refused] = [await send(), await send()];
  await rk.work('q', fail, { limit: 1 }).done;
  way.meddle = ({ body, response, pass }) => (body.includes('"stack"') ? response.writeHead(403).end() : pass());
  await connect({ url: way.url }).work('q', fail, { limit: 1 }).done;
  assert.match((await rk.deliveries.get(sent)).stack, /^RangeError\nat inner .*\nat fail [^\n]*$/);
  const { state, stack } = await rk.deliveries.get(refused);
  assert.deepEqual([state, stack], ['dead', undefined]);
});
