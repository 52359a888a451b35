import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Permanent } from 'reknock';
import { all, proxy, rig } from './rig.js';

const why = { reason: 'a test' };

async function deliveriesAndRedrives(rk, send) {
  const id = await send(1, { id: 'e/1', entity: 'a&b=c' });
  assert.equal((await rk.deliveries.pause(id, why)).state, 'paused');
  assert.equal((await rk.deliveries.resume(id, why)).state, 'pending');
  await rk.deliveries.correct(id, { ...why, payload: { to_whom: 2 } });
  assert.deepEqual((await rk.deliveries.payload(id, why)).payload, { to_whom: 2 });
  assert.deepEqual(await rk.deliveries.headers(id, why), {});
  assert.equal((await rk.events.reschedule('e/1', { delay: 0 })).rescheduled, 1);
  assert.equal((await rk.deliveries.result(id)).state, 'pending');
  const more = await Promise.all([send(), send(), send()]);
  await rk.work('q', () => Promise.reject(new Permanent('invalid_phone')), { untilIdle: true }).done;

  const [group] = await all(rk.dlq.groups('q'));
  assert.deepEqual([group.class, group.count, group.oldestAt instanceof Date], ['invalid_phone', 4, true]);
  assert.equal(
    (await all(rk.dlq.list('q', { deliveryIds: [id, more[0]], entity: 'a&b=c', maybeSent: false, deadAfter: new Date(0) })))
      .length,
    1,
  );
  assert.deepEqual([(await all(rk.dlq.groups({})))[0].count, (await all(rk.dlq.list({ queues: ['q'] }))).length], [4, 4]);
  assert.equal((await rk.dlq.correct({ ...why, id: 'c', limit: 1 }, () => 3)).corrected, 1);
  assert.deepEqual(await rk.dlq.dismiss({ ...why, topic: 'none', limit: 9 }), { dismissed: 0 });
  const plan = await rk.dlq.redrive('q', { ...why, id: 'a/b c', eventId: 'e/1', dryRun: true });
  assert.deepEqual([plan.state, plan.classes], ['planned', { invalid_phone: 1 }]);
  await rk.redrives.apply(plan.id, why);
  await rk.redrives.stop(plan.id, why);
  assert.deepEqual(await all(rk.redrives.list()), [await rk.redrives.get(plan.id)]);

  assert.equal((await rk.deliveries.resolve(more[0], why)).state, 'delivered');
  assert.equal((await rk.deliveries.replay(more[1], why)).state, 'retrying');
  assert.equal((await rk.deliveries.cancel(more[1], why)).state, 'cancelled');
  assert.deepEqual(await rk.dlq.dismiss('q', { ...why, limit: 9 }), { dismissed: 1 });
  assert.equal((await rk.dlq.redrive({ ...why, limit: 9 })).selected, 0);
  assert.equal((await rk.events.cancel('e/1', why)).cancelled, 1);
  assert.equal((await rk.events.erase({ ...why, id: 'e/1' })).erased, 1);
  assert.equal((await rk.events.get('e/1')).deliveries[0].erased, true);
  assert.equal((await rk.deliveries.get(id)).history[0].class, 'invalid_phone');
  assert.equal((await all(rk.audit.list({ deliveryId: id, action: 'correct' }))).length, 2);
}

async function settings(rk) {
  const retry = { maxAttempts: 3, base: 1500, byClass: { http_404: { kind: 'permanent' } } };
  const set = await rk.queues.set({ name: 'other', retry, onUnknown: 'hold' });
  assert.deepEqual([set.retry.base, set.retry.byClass, set.onUnknown], ['1s500ms', retry.byClass, 'hold']);
  const kept = await rk.queues.set({ name: 'other', topics: ['t'], unset: ['retry.maxAttempts', 'retry.byClass.http_404'] });
  assert.deepEqual(
    [kept.retry.base, kept.retry.maxAttempts, kept.retry.byClass, kept.onUnknown],
    ['1s500ms', 12, undefined, 'hold'],
  );
  assert.equal((await rk.queues.set({ name: 'other', replace: true })).onUnknown, 'retry');
  await assert.rejects(rk.queues.set({ name: 'other', retry: { maxAttempts: -1 } }), {
    code: 'invalid',
    field: 'retry.maxAttempts',
    message: /^retry.maxAttempts /,
  });
  assert.deepEqual(await rk.queues.set({ ...set, maxRedrives: 1 }), { ...set, maxRedrives: 1 });
  assert.equal((await rk.queues.pause('other', why)).paused, true);
  await rk.queues.resume('other', why);
  await rk.queues.delete('other', why);
  assert.deepEqual(await all(rk.queues.list()), [await rk.queues.get('q')]);

  assert.equal((await rk.providers.set({ name: 'q', maxInFlight: 5 })).maxInFlight, 5);
  await rk.providers.probe('q', why);
  await rk.providers.reset('q', why);
  assert.deepEqual((await all(rk.providers.list())).at(-1), await rk.providers.get('q'));

  const tenant = { provider: 'q', tenant: 'a/b é' };
  assert.equal((await rk.tenants.set({ ...tenant, maxInFlight: 2 })).limits.maxInFlight, 2);
  assert.equal((await rk.tenants.pause({ ...tenant, ...why })).paused, true);
  assert.deepEqual(await all(rk.tenants.list({ inTrouble: true })), [await rk.tenants.get(tenant)]);
  for (const verb of ['resume', 'probe', 'reset']) assert.equal((await rk.tenants[verb]({ ...tenant, ...why })).paused, false);

  await rk.schedules.set({ name: 's', cron: '@yearly', queues: ['q'] });
  assert.deepEqual(await rk.schedules.preview({ cron: '0 9 * * *', after: new Date(0), count: 1 }), [new Date(9 * 3_600_000)]);
  assert.equal((await rk.schedules.pause('s', why)).paused, true);
  await rk.schedules.resume('s', why);
  assert.equal((await rk.schedules.run('s', why)).deliveries.length, 1);
  assert.deepEqual(await all(rk.schedules.list()), [await rk.schedules.get('s')]);
  await rk.schedules.delete('s', why);

  assert.match((await rk.tokens.create({ name: 't', scopes: ['read'] })).secret, /^rk_/);
  await rk.tokens.revoke('t', why);
  assert.deepEqual([await all(rk.tokens.list()), await all(rk.alerts.list()), await all(rk.sources.list())], [[], [], []]);
  assert.deepEqual(await all(rk.connectors.list()), []);
  await assert.rejects(rk.dlq.adopt('q', { ...why, from: 'dlq', limit: 1 }), { code: 'wrong_state' });
  assert.equal((await rk.dlq.import('q', { ...why, items: [{ id: 'job', payload: 1 }] }))[0].result, 'new');
  assert.equal((await rk.charts.get({ span: '10m' })).step, '1m');
}

test('each route of the OpenAPI document has a call that works', async (t) => {
  const { server, connect, send } = await rig(t);
  const way = await proxy(t, server);
  const rk = connect({ url: way.url });
  await deliveriesAndRedrives(rk, send);
  await settings(rk);
  await rk.work('q', ({ once }) => once(() => {}), { limit: 1 }).done;
  await Promise.all(Array.from({ length: 1001 }, () => rk.publish({ queues: ['q'], payload: 1, entity: 'many' })));
  assert.equal(new Set((await all(rk.deliveries.list({ entity: 'many' }))).map(({ id }) => id)).size, 1001);

  const { paths } = await (await fetch(`${server.url}/openapi.json`)).json();
  const routes = Object.keys(paths).flatMap((path) => /^\/v1\/([^{]+)/.exec(path)?.[1] ?? []);
  const byBatch = ['event/publish', 'queue/ack', 'queue/extend', 'queue/nack', 'queue/release'];
  assert.deepEqual(
    routes
      .filter((route) => !way.calls.some((call) => (route.endsWith('/') ? call.route.startsWith(route) : call.route === route)))
      .sort(),
    byBatch,
  );
});
