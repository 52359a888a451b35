import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Postpone, Transient } from 'reknock';
import { eventually, gate, rig, untilAborted } from './rig.js';

test('once runs until it has succeeded, and tells of doubt', async (t) => {
  const { rk, send } = await rig(t, { retry: { base: 1 } });
  const id = await send();
  const failures = [new Transient('refused'), new Error('who knows'), new Transient('refused')];
  const [doubts, results] = [[], []];
  const handler = async ({ once, attempt }) => {
    const charge = await once(({ maybeDone }) => {
      doubts.push(maybeDone);
      if (attempt < 4) throw failures[attempt - 1];
      return { charge_id: 'ch_1', at: new Date(0) };
    });
    results.push(charge);
    if (attempt === 4) throw new Error('a later step failed');
  };
  await rk.work('q', handler, { limit: 5 }).done;
  assert.deepEqual(doubts, [false, false, true, true]);
  assert.deepEqual(results, Array(2).fill({ charge_id: 'ch_1', at: '1970-01-01T00:00:00.000Z' }));
  assert.equal((await rk.deliveries.get(id)).endReason, 'duplicate');
});

test('deliveries that share a key take turns at no cost', async (t) => {
  const { rk, send, counts } = await rig(t, { retry: { maxAttempts: 1 } });
  await Promise.all([send(), send(), send()]);
  const finish = gate();
  let runs = 0;
  rk.work('q', ({ once }) => once('shared', () => finish.then(() => runs++)), { concurrency: 3 });
  await eventually(async () => (await counts()).retrying === 2);
  finish.open();
  await eventually(async () => (await counts()).delivered === 3);
  assert.equal(runs, 1);
});

test('a busy effect postpones the work even if the handler catches its error, or labels it', async (t) => {
  const { rk, send, outcomes } = await rig(t);
  const [begun, finish] = [gate(), gate()];
  await send();
  rk.work('q', ({ once }) => once('shared', () => begun.open() ?? finish), { limit: 1 });
  await begun;
  const ids = [await send('caught'), await send('labelled')];
  const handler = ({ once, payload }) =>
    once('shared', () => {}).catch((error) => (payload === 'caught' ? undefined : new Transient('own', error)));
  await rk.work('q', handler, { limit: 2, concurrency: 2 }).done;
  finish.open();
  assert.deepEqual(await Promise.all(ids.map(outcomes)), [['released'], ['released']]);
});

test('a result that cannot be kept does not make an effect run again', async (t) => {
  const { rk, send, outcomes, lines } = await rig(t);
  const id = await send();
  let runs = 0;
  const handler = async ({ once }) => {
    for (const [key, result] of Object.entries({ bigint: 1n, huge: 'x'.repeat(2 << 20), nothing: undefined })) {
      assert.equal(await once(key, () => ++runs && result), result);
      assert.equal(await once(key, () => ++runs), undefined);
    }
    await assert.rejects(
      once('nested', () => once('nested', () => {})),
      /in use by another call/,
    );
  };
  await rk.work('q', handler, { limit: 1 }).done;
  assert.deepEqual([runs, await outcomes(id), lines.length], [3, ['delivered'], 2]);
});

test('of a result that JSON holds in part, that part is kept and the loss is logged', async (t) => {
  const { rk, send, outcomes, lines } = await rig(t);
  const id = await send();
  const results = [];
  const handler = async ({ once }) => {
    for (const result of [{ id: 'ch_1', fee: Number.NaN }, 'again']) results.push(await once('part', () => result));
    for (const result of [new Set('a'), 'again']) results.push(await once('none', () => result));
  };
  await rk.work('q', handler, { limit: 1 }).done;
  const part = { id: 'ch_1', fee: null };
  assert.deepEqual([results, await outcomes(id)], [[part, part, new Set('a'), undefined], ['delivered']]);
  assert.match(lines.join(), /result\.fee is NaN.*result is of the class Set/);
});

test('an effect in doubt is held whatever the handler makes of its error, and a bug after an effect is not', async (t) => {
  const { rk, send } = await rig(t, { onUnknown: 'hold', retry: { base: '1h' } });
  const fails = (error) => () => Promise.reject(error);
  const handlers = [
    (once) => once(fails(new Error('who knows'))).catch(fails(new Postpone('1h'))),
    (once) => once(() => 'done').then(fails(new TypeError('a bug'))),
    (once) =>
      once(fails(new Error('who knows')))
        .catch(() => once(() => 'done'))
        .then(fails(new TypeError('a bug'))),
  ];
  const ids = await Promise.all(handlers.map((_, i) => send(i)));
  await rk.work('q', ({ payload, once }) => handlers[payload](once), { untilIdle: true }).done;
  const deliveries = await Promise.all(ids.map((id) => rk.deliveries.get(id)));
  assert.deepEqual(
    deliveries.map(({ state, maybeSent }) => `${state} ${maybeSent}`),
    ['dead true', 'retrying false', 'retrying false'],
  );
});

test('an effect that returns a failure has not been applied', async (t) => {
  const { rk, send, outcomes } = await rig(t, { retry: { base: 1 } });
  const id = await send();
  const returns = [new Response(null, { status: 500 }), new Transient('t'), new Response('sent')];
  await rk.work('q', ({ once }) => once(() => returns.shift()), { limit: 3 }).done;
  assert.deepEqual([await outcomes(id), returns], [['transient', 'transient', 'delivered'], []]);
});

test("a second effect under the delivery's key is an error, and is not skipped in silence", async (t) => {
  const { rk, send } = await rig(t, { retry: { base: 1, maxAttempts: 2 } });
  const id = await send();
  await rk.work('q', ({ once }) => once(() => 'sms').then(() => once(() => 'email')), { limit: 2 }).done;
  const { state, error } = await rk.deliveries.get(id);
  assert.deepEqual([state, /give each effect its own/.test(error)], ['dead', true]);
});

test('an attempt is not settled while one of its effects runs', async (t) => {
  const { rk, send, counts } = await rig(t);
  await send();
  const [failed, finish] = [gate(), gate()];
  const handler = ({ once }) => Promise.all([once('a', () => finish), once('b', () => new Error('b')).finally(failed.open)]);
  const worker = rk.work('q', handler, { limit: 1 });
  await failed;
  await send(); // a commit that a nack would have been in by now
  assert.deepEqual(await counts(), { leased: 1, pending: 1 });
  finish.open();
  await worker.done;
});

test('an effect that is left behind and cut off adds doubt, and does not hide why the attempt failed', async (t) => {
  const { rk, send } = await rig(t);
  const id = await send();
  const untilCancelled = (signal) => rk.deliveries.cancel(id, { reason: 'a test' }).then(() => untilAborted(signal));
  const handler = ({ once, signal }) =>
    Promise.all([once('left behind', () => untilCancelled(signal)), Promise.reject(new Transient('real_cause'))]);
  await rk.work('q', handler, { limit: 1 }).done;
  const { maybeSent, history } = await rk.deliveries.get(id);
  assert.deepEqual([maybeSent, history[0].class], [true, 'real_cause']);
});
