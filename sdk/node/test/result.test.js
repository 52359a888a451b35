import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import http, { Agent } from 'node:http';
import { syncBuiltinESMExports } from 'node:module';
import { createConnection } from 'node:net';
import { test } from 'node:test';
import axios from 'axios';
import { Aborted, Obsolete, Postpone, rawJson, Throttled } from 'reknock';
import { runHandler } from 'reknock/testing';
import { eventually, gate, proxy, rig, serve, untilAborted } from './rig.js';

const why = { reason: 'a test' };

test('a publisher waits for a result, with its progress and through a restart of the server', async (t) => {
  const { server, rk, connect } = await rig(t);
  const [seen, halfway, restarted] = [[], gate(), gate()];
  rk.work('q', async ({ progress }) => {
    for (let done = 0; done <= 5000; done++) progress({ done, total: 10_000 });
    await restarted;
    return rawJson('{"n": 9007199254740993}');
  });
  const job = await rk.publish({ queues: ['q'], payload: 1 });
  await assert.rejects(rk.result(job, { timeout: 50 }), { code: 'timeout' });
  await assert.rejects(rk.result(job, { signal: AbortSignal.timeout(50) }), { name: 'TimeoutError' });
  await eventually(async () => (await rk.deliveries.get(job.deliveries[0].id)).progress?.done === 5000);
  const result = connect({ retries: 0 }).result(job, { onProgress: (progress) => seen.push(progress) && halfway.open() });
  await halfway;
  await server.stop('SIGKILL');
  await assert.rejects(rk.result(job, { timeout: 50 }), { code: 'timeout' });
  await server.start();
  restarted.open();
  assert.deepEqual([Object.keys(await result), seen], [['n'], [{ done: 5000, total: 10_000 }]]);
  assert.equal((await rk.deliveries.result(job.deliveries[0].id)).rawResult, '{"n": 9007199254740993}');
  await assert.rejects(rk.result({ deliveries: [] }), /has 0 deliveries/);
});

test('a value that cannot be kept fails no work, and a response is no result', async (t) => {
  const { server, rk, connect, send, counts, lines } = await rig(t);
  const url = await serve(t, (_, response) => response.end('fine'));
  const way = await proxy(t, server);
  way.meddle = ({ body, response, pass }) => (body.length > 100_000 ? response.writeHead(413).end() : pass());
  const cycle = {};
  cycle.self = cycle;
  const lost = [
    [cycle, /result.self refers back/],
    [{ n: 1n }, /result.n is a BigInt/],
    ['é'.repeat(600_000), /1200002 bytes/],
    [{ file: Buffer.alloc(200 << 20) }, /result.file is over 1 MiB/],
    [[{ sent: await axios.get(url) }], /result\[0\].sent is an HTTP response/],
    [{ 'alice@example.com': Number.NaN }, /result\[…\] is NaN/],
    [Array.from({ length: 60 }).reduce((half) => [half, half], 1), /takes it over 1 MiB/],
    ['x'.repeat(200_000), /413/],
    [JSON.parse(`${'['.repeat(600)}${']'.repeat(600)}`), /nested/],
  ];
  const kept = [[undefined], [null, null], [0, 0], [await axios.get(url, { auth: { username: 'u', password: 'secret' } })]];
  const values = [...lost, ...kept];
  const ids = await Promise.all(values.map((_, i) => send(i)));
  await connect({ url: way.url }).work('q', ({ payload }) => values[payload][0], { limit: values.length }).done;
  for (const [i, [, message]] of lost.entries()) await assert.rejects(rk.result(ids[i]), { code: 'result_lost', message });
  for (const [i, [, want]] of kept.entries()) assert.equal(await rk.result(ids[lost.length + i]), want);
  assert.deepEqual([await counts(), lines.length], [{ delivered: values.length }, 2]);
});

test('a cancel aborts the signal, and a handler that goes on all the same is acked', async (t) => {
  const { rk, send, lines, connect } = await rig(t);
  // An agent of a class of its own keeps the heartbeats on this thread.
  for (const client of [rk, connect({ agent: new (class extends Agent {})() })]) {
    const ids = await Promise.all(['stops', 'goes on'].map((payload) => send(payload, { entity: 'e' })));
    const handler = ({ payload, signal }) =>
      untilAborted(signal).catch((error) => (payload === 'stops' ? Promise.reject(error) : error.code));
    const worker = client.work('q', handler, { concurrency: 2, limit: 2 });
    await eventually(async () => (await rk.queues.get('q')).counts.leased === 2);
    await assert.rejects(rk.events.cancel({ entity: 'e', topic: undefined, ...why }), /topic is undefined/);
    assert.deepEqual(await rk.events.cancel({ entity: 'e', ...why }), { cancelled: 0, noted: 2 });
    await worker.done;
    await assert.rejects(rk.result(ids[0]), { code: 'not_delivered', delivery: { state: 'cancelled' } });
    assert.equal(await rk.result(ids[1]), 'cancelled');
  }
  assert.deepEqual(
    lines.map((line) => /heartbeats share the event loop/.test(line)),
    [true],
  );
});

test('a handler that never yields hears of a cancel when it reports progress', async (t) => {
  const { server, rk, send } = await rig(t);
  const id = await send();
  const env = { REKNOCK_URL: server.url, REKNOCK_TOKEN: server.token };
  const handler = ({ signal, progress }) => {
    execFileSync(process.env.REKNOCK_BIN, ['delivery', 'cancel', id, '--reason', 'a test'], { env });
    for (let step = 0; step < 1000 && !signal.aborted; step++) {
      progress(step);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    }
    signal.throwIfAborted();
  };
  await rk.work('q', handler, { limit: 1 }).done;
  assert.equal((await rk.deliveries.get(id)).state, 'cancelled');
});

test('heartbeats get through although progress is refused, or their thread cannot reach the server', async (t) => {
  const { server, connect, send, outcomes, lines } = await rig(t);
  const way = await proxy(t, server);
  let beats = 0;
  way.meddle = ({ body = '', response, pass }) => {
    if (body.includes('forbidden')) return response.writeHead(403).end();
    if (body.includes('"extend"')) beats++;
    return pass();
  };
  const [{ port }, { request }] = [new URL(way.url), http];
  const nowhere = await serve(t, ({ socket }) => socket.destroy());
  t.mock.method(http, 'request', (url, ...rest) => request(url.origin === nowhere ? new URL(way.url) : url, ...rest));
  syncBuiltinESMExports();
  t.after(() => t.mock.restoreAll() ?? syncBuiltinESMExports());
  const patched = Object.assign(new Agent(), { createConnection: () => createConnection(port, '127.0.0.1') });
  for (const [options, warning] of [
    [{ url: way.url }, /^$/],
    [{ url: nowhere }, /their thread cannot reach the server/],
    [{ url: way.url, agent: patched }, /a function of its own/],
  ]) {
    const [id, enough] = [await send(), beats + 4];
    const isShown = () => beats >= enough && warning.test(lines.join());
    const handler = ({ progress, signal }) => progress('forbidden') ?? eventually(() => isShown() || signal.aborted);
    await connect(options).work('q', handler, { limit: 1, lease: '5s' }).done;
    assert.deepEqual([await outcomes(id), beats >= enough], [['delivered'], true]);
    assert.match(lines.splice(0).join(), warning);
  }
});

test('concurrent publishes with one replace key leave the last', async (t) => {
  const { rk, send } = await rig(t);
  await Promise.all(Array.from({ length: 2500 }, (_, i) => send(i, { replaceKey: 'k' })));
  const seen = [];
  await rk.work('q', ({ payload }) => void seen.push(payload), { untilIdle: true }).done;
  assert.deepEqual(seen, [2499]);
});

test('runHandler gives the outcome that a worker records', async (t) => {
  const { rk, send } = await rig(t, { retry: { base: '1h' } }, { providers: [{ name: 'q', adaptive: false }] });
  const url = await serve(t, (_, response) => response.writeHead(503, { 'retry-after': '7' }).end());
  const fail = (error) => () => Promise.reject(error);
  const cases = [
    [({ payload }) => ({ at: new Date(payload) }), { outcome: 'delivered', result: { at: '1970-01-01T00:00:00.000Z' } }],
    [({ once }) => once(() => false), { outcome: 'delivered', result: false }],
    [fail(new TypeError('x is undefined')), { outcome: 'transient', class: 'error', error: 'x is undefined' }],
    [fail(new Throttled('slow', { retryAfter: '2s' })), { outcome: 'throttled', class: 'slow', error: 'slow', retryAfter: 2000 }],
    [({ once }) => once(fail(new Error('odd'))), { outcome: 'transient', class: 'error', error: 'odd', maybeSent: true }],
    [fail(new Obsolete('paid')), { outcome: 'obsolete', reason: 'paid' }],
    [fail(new Postpone('1h')), { outcome: 'released', delay: 3_600_000 }],
  ];
  for (const [handler, want] of cases) {
    const id = await send(0);
    await rk.work('q', handler, { limit: 1 }).done;
    const [recorded] = (await rk.deliveries.get(id)).history;
    assert.deepEqual(await runHandler(handler, 0), want);
    for (const field of ['outcome', 'class', 'error', 'reason', 'maybeSent']) assert.equal(recorded[field], want[field]);
  }
  const { outcome, retryAfter } = await runHandler(() => fetch(url), 0);
  assert.deepEqual([outcome, retryAfter], ['unavailable', 7000]);
  assert.equal((await runHandler(({ attempt, tenant }) => attempt + tenant, 0, { attempt: 3, tenant: 'a' })).result, '3a');
  for (const [reason, want] of [
    [undefined, 'released'],
    [new Aborted('timeout'), 'transient'],
  ]) {
    const controller = new AbortController();
    const running = runHandler(({ signal }) => untilAborted(signal), 0, { signal: controller.signal });
    controller.abort(reason);
    assert.equal((await running).outcome, want);
  }
});
