import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { Obsolete, Permanent, Postpone, Throttled, Transient, Unavailable } from 'reknock';
import { eventually, gate, proxy, rig, untilAborted } from './rig.js';

const slowRetry = { retry: { base: '1h' } };

function script(t, server, source, env = {}) {
  const code = `import { Reknock } from 'reknock'; const rk = new Reknock(); ${source}`;
  const child = spawn(process.execPath, ['--input-type=module', '-e', code], {
    env: { REKNOCK_URL: server.url, REKNOCK_TOKEN: server.token, ...env },
  });
  t.after(() => child.kill('SIGKILL'));
  return child;
}

test('a worker holds no more than its slots, keeps its leases, and acks last', async (t) => {
  const { server, connect, send, counts, outcomes, lines } = await rig(t);
  const ids = await Promise.all([1, 2, 3, 4, 5].map((n) => send(n)));
  const [way, finish] = [await proxy(t, server), gate()];
  const worker = connect({ url: way.url }).work('q', () => finish, { concurrency: 3, lease: '6s', untilIdle: true });
  await eventually(() => way.calls.filter(({ body }) => body.includes('extend') && body.includes(`${ids[0]}.`)).length > 3);
  assert.deepEqual(await counts(), { leased: 3, pending: 2 });
  finish.open();
  await worker.done;
  assert.deepEqual([await counts(), await outcomes(ids[0]), lines], [{ delivered: 5 }, ['delivered'], []]);
  assert.ok(way.calls.some(({ body }) => body.match(/"ack"/g)?.length === 3));
});

for (const [outcome, handler, most] of [
  ['is handed on behind an ack', () => {}, 6],
  ['is kept behind the ack of a long block', () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1010), 3],
  ['is kept behind a failure', () => Promise.reject(new Permanent('no')), 3],
]) {
  test(`a slot ${outcome} that is on its way`, async (t) => {
    const { server, connect, send, counts } = await rig(t, {}, { providers: [{ name: 'q', adaptive: false }] });
    await Promise.all(Array.from({ length: 10 }, (_, n) => send(n)));
    const [way, recorded] = [await proxy(t, server), gate()];
    way.meddle = async ({ body, pass }) => {
      if (/"n?ack"/.test(body)) await recorded;
      return pass();
    };
    const worker = connect({ url: way.url }).work('q', handler, { concurrency: 3, limit: 7 });
    await eventually(async () => (await counts()).leased >= most && way.calls.some(({ body }) => body.includes('extend')));
    assert.deepEqual(await counts(), { leased: most, pending: 10 - most });
    recorded.open();
    await worker.done;
    assert.equal((await counts()).pending, 3);
  });
}

test('the acks of handlers that end together are one request', async (t) => {
  const { server, connect, send } = await rig(t);
  await Promise.all(Array.from({ length: 20 }, (_, n) => send(n)));
  const way = await proxy(t, server);
  await connect({ url: way.url }).work('q', () => {}, { concurrency: 20, limit: 20 }).done;
  const acks = way.calls.flatMap(({ body }) => body.match(/"ack"/g)?.length ?? []);
  // A slow machine may let the event loop go round between two handlers, but not after each of the first few.
  assert.ok(acks.length < 3, `they went as ${acks}`);
});

test('what a handler throws is its outcome', async (t) => {
  const { rk, send, lines } = await rig(t, slowRetry, { providers: [{ name: 'q', adaptive: false }] });
  const hostile = new Proxy({}, { get: () => assert.fail('a getter that throws') });
  const cases = [
    [new TypeError(`a secret\ud800${'!'.repeat(20 << 20)}`), 'retrying transient error false'],
    ['a string', 'retrying transient error false'],
    [undefined, 'retrying transient error false'],
    [hostile, 'retrying transient error false'],
    [new Error('wrapped', { cause: new Permanent('invalid_phone', 'no such number') }), 'dead permanent invalid_phone false'],
    [new Transient('t', { maybeSent: true }), 'retrying transient t true'],
    [new Unavailable('u'), 'retrying unavailable u false'],
    [new Throttled('slow', { retryAfter: '2h' }), 'retrying throttled slow false'],
    [new Permanent('bad', new Error('behind it')), 'dead permanent bad false'],
    [new Throttled('header', { retryAfter: '7200' }), 'retrying throttled header false'],
    [new Transient('outer', { cause: new Obsolete() }), 'retrying transient outer false'],
    [new AggregateError([new Obsolete(), new Error()]), 'retrying transient error false'],
    [Object.assign(new Error(), { code: 'GIFT_CERT_EXPIRED' }), 'retrying transient error false'],
    [new Transient('sms', { cause: new DOMException('', 'TimeoutError') }), 'retrying transient sms true'],
    [new Transient('own', new Unavailable('504', { maybeSent: true, retryAfter: '2d' })), 'dead transient own true'],
    [new AggregateError([new Unavailable('504', { maybeSent: true })]), 'retrying transient error true'],
    [new Obsolete('paid'), 'obsolete obsolete - false'],
    [new Postpone('1h'), 'retrying released - false'],
    [await rk.queues.get('typo').catch((error) => error), 'retrying transient reknock_not_found false'],
  ];
  const ids = await Promise.all(cases.map((_, i) => send(i)));
  let told = 0;
  const onError = () => Promise.reject(new Error(`number ${++told}`));
  const handler = ({ payload }) => {
    throw cases[payload][0];
  };
  await rk.work('q', handler, { untilIdle: true, onError }).done;
  for (const [i, id] of ids.entries()) {
    const d = await rk.deliveries.get(id);
    assert.equal(`${d.state} ${d.history[0].outcome} ${d.class ?? '-'} ${d.maybeSent}`, cases[i][1]);
  }
  assert.equal((await rk.deliveries.get(ids[4])).error, 'wrapped: no such number');
  assert.equal(told, cases.length - 2);
  assert.match(
    lines.join('\n'),
    /attempt failed queue="q" .* class="error" state="retrying" thrown="TypeError at .*worker.test.js/,
  );
  assert.doesNotMatch(lines.join('\n'), /a secret/);
});

test('a slip in the arguments of an outcome does not change it, and is logged', async (t) => {
  const { rk, send, lines } = await rig(t, slowRetry, { providers: [{ name: 'q', adaptive: false }] });
  const hostile = new Proxy({}, { get: () => assert.fail('a getter that throws') });
  const slips = [null, 42, [], hostile, { mesage: 'a secret' }, { message: Symbol() }, { retryAfter: '5min' }, { maybeSent: 0 }];
  const cases = [
    ...slips.map((options) => [() => new Permanent('p', options), 'permanent p false']),
    [() => new Permanent({ class: 'p' }), 'permanent error false'],
    [() => new Transient('t', { maybe_sent: true }), 'transient t true'],
    [() => new Throttled('t', { retryAfter: {} }), 'throttled t false'],
    [() => new Unavailable(Object.create(null)), 'unavailable error false'],
    [() => new Error('wrapped', { cause: new Obsolete(Symbol()) }), 'obsolete - false'],
    ...['5min', new Date(), undefined, Number.NaN, Symbol()].map((delay) => [() => new Postpone(delay), 'released - false']),
  ];
  const ids = await Promise.all(cases.map((_, i) => send(i)));
  await rk.work('q', ({ payload }) => Promise.reject(cases[payload][0]()), { untilIdle: true }).done;
  for (const [i, id] of ids.entries()) {
    const d = await rk.deliveries.get(id);
    const logged = lines.filter((line) => line.includes('wrong argument') && line.includes(`"${id}"`));
    assert.deepEqual([`${d.history[0].outcome} ${d.class ?? '-'} ${d.maybeSent}`, logged.length], [cases[i][1], 1], `case ${i}`);
  }
  assert.doesNotMatch(lines.join(), /a secret/);
  assert.deepEqual([new Postpone('5min').delay, new Postpone(-5).delay], [60_000, 0]);
});

test('an error that is returned is no success', async (t) => {
  const { rk, send, counts } = await rig(t);
  await send();
  await rk.work('q', () => new Permanent('p'), { limit: 1 }).done;
  assert.deepEqual(await counts(), { dead: 1 });
});

test("a handler is aborted at the queue's timeout and at the deadline, by the server's clock", async (t) => {
  const { rk, send } = await rig(t, { lease: '4s', timeout: '4s', ...slowRetry });
  const ids = [await send('slow'), await send('late', { deadline: new Date(Date.now() + 2500) })];
  t.mock.method(Date, 'now', () => 0);
  const reasons = [];
  const handler = ({ payload, signal }) => untilAborted(signal).finally(() => reasons.push(`${payload} ${signal.reason.code}`));
  await rk.work('q', handler, { concurrency: 2, limit: 2 }).done;
  assert.deepEqual(reasons, ['late deadline', 'slow timeout']);
  const [slow, late] = await Promise.all(ids.map((id) => rk.deliveries.get(id)));
  assert.deepEqual([slow.state, slow.maybeSent, late.state, late.class], ['retrying', true, 'expired', 'deadline']);
});

test('a signal that is first asked for after the abort has aborted', async (t) => {
  const { rk, send } = await rig(t, slowRetry);
  await send();
  const [started, finish] = [gate(), gate()];
  const worker = rk.work('q', (work) => started.open(work) ?? finish, { drain: 0 });
  const work = await started;
  await worker.stop(); // it gives up on the handler
  finish.open();
  assert.deepEqual([work.signal.aborted, work.signal.reason.code], [true, 'shutdown']);
  assert.equal(work.signal, work.signal);
});

test('the work can be copied, wrapped and given another signal, and shows no receipt', async (t) => {
  const { rk, send } = await rig(t);
  await send({ n: 1 });
  let work;
  await rk.work('q', (given) => (work = given), { limit: 1 }).done;
  for (const like of [{ ...work }, new Proxy(work, {}), Object.create(work)]) {
    assert.deepEqual(
      [like.payload, like.rawPayload, like.signal instanceof AbortSignal, typeof like.once, 'receipt' in like],
      [{ n: 1 }, '{"n":1}', true, 'function', false],
    );
  }
  const { signal } = new AbortController();
  assert.equal(Object.assign(work, { signal }).signal, signal);
});

test('a handler is aborted when its lease is refused, or cannot be extended', async (t) => {
  const { server, connect, send } = await rig(t, slowRetry);
  const way = await proxy(t, server);
  const stale = '{"items":[{"error":{"code":"stale_receipt","detail":"gone"}}]}';
  for (const answer of [(response) => response.end(stale), () => {}]) {
    await send();
    way.meddle = ({ body, response, pass }) => (body.includes('extend') ? answer(response) : pass());
    let reason;
    await connect({ url: way.url }).work('q', ({ signal }) => untilAborted(signal), {
      lease: '1s',
      limit: 1,
      onError: (error) => {
        reason = error;
      },
    }).done;
    assert.equal(reason.code, 'lease_lost');
  }
});

test('a worker outlasts a crash of the server', async (t) => {
  const { server, rk, send, outcomes, lines } = await rig(t);
  const id = await send();
  const [started, finish] = [gate(), gate()];
  const worker = rk.work('q', ({ signal }) => started.open(signal) ?? finish, { concurrency: 2, limit: 2, lease: '2s' });
  const signal = await started;
  await server.stop('SIGKILL');
  // That line comes once a poll has used up its retries, which takes longer than the lease.
  await eventually(() => lines.some((line) => line.includes('the server is away')));
  assert.equal(signal.aborted, false);
  finish.open();
  await server.start();
  const next = await send();
  await worker.done;
  assert.deepEqual([await outcomes(id), await outcomes(next)], [['delivered'], ['delivered']]);
});

test('lost answers cost no attempt', async (t) => {
  const { server, connect, send, outcomes } = await rig(t);
  const [id, way] = [await send(), await proxy(t, server)];
  way.loseAnswer('consume');
  await connect({ url: way.url }).work('q', () => way.loseAnswer('settle'), { limit: 1 }).done;
  assert.deepEqual([await outcomes(id), way.calls.length], [['delivered'], 4]);
});

test('a shutdown drains, and then releases', async (t) => {
  const { rk, send, outcomes } = await rig(t);
  const ids = await Promise.all(['finishes', 'obeys', 'hangs', 'waits'].map((payload) => send(payload)));
  const finish = gate();
  const behaviours = {
    finishes: () => finish,
    obeys: (signal) => untilAborted(signal).catch((error) => Promise.reject(new Transient('labelled', error))),
    hangs: gate,
  };
  const begun = new Set(); // the server counts a lease before the worker has heard of it
  rk.work('q', ({ payload, signal }) => begun.add(payload) && behaviours[payload](signal), { concurrency: 3, drain: 100 });
  await eventually(() => begun.size === 3);
  const closed = rk.close();
  finish.open();
  await closed;
  assert.deepEqual(await Promise.all(ids.map(outcomes)), [['delivered'], ['released'], ['released'], []]);
  assert.equal((await rk.deliveries.get(ids[1])).maybeSent, true);
});

test('what a poll was granted as the worker stopped is handed back', async (t) => {
  const { server, connect, send, outcomes } = await rig(t);
  const [id, way, granted] = [await send(), await proxy(t, server), gate()];
  way.meddle = async ({ forward }) => granted.open(await forward());
  const worker = connect({ url: way.url }).work('q', () => assert.fail());
  await granted;
  way.meddle = undefined;
  await worker.stop();
  assert.deepEqual(await outcomes(id), ['released']);
});

test('a wrong token or queue ends a process that does not handle it', async (t) => {
  const { server } = await rig(t);
  for (const [queue, env, words] of [
    ['typo', {}, /there is no queue "typo"/],
    ['q', { REKNOCK_TOKEN: 'wrong' }, /unauthenticated/],
    ['q', { REKNOCK_TOKEN: '' }, /set REKNOCK_TOKEN/],
  ]) {
    const child = script(t, server, `rk.work('${queue}', () => {}); setInterval(() => {}, 1000);`, env);
    const [said, [code]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
    assert.match(said, words);
    assert.equal(code, 1);
  }
});

test('a process ends by itself once its workers have stopped', async (t) => {
  const { server, send, counts } = await rig(t);
  await send();
  const child = script(
    t,
    server,
    `process.once('SIGTERM', () => rk.close()); rk.work('q', () => console.log(), { concurrency: 2, drain: '1h' });`,
  );
  await once(child.stdout, 'data');
  child.kill('SIGTERM');
  assert.deepEqual([await once(child, 'exit'), await counts()], [[0, null], { delivered: 1 }]);
});

test("a killed worker's delivery runs elsewhere after its lease of ten seconds", async (t) => {
  const { server, rk, send } = await rig(t);
  const id = await send();
  const child = script(t, server, `rk.work('q', () => new Promise(() => process.kill(process.pid, 'SIGKILL')));`);
  await once(child, 'exit');
  let seen;
  await rk.work(
    'q',
    ({ attempt, maybeSent }) => {
      seen = [attempt, maybeSent];
    },
    { limit: 1 },
  ).done;
  const [first, second] = (await rk.deliveries.get(id)).history;
  assert.deepEqual(
    [seen, first.outcome, Math.floor((first.finishedAt - first.startedAt) / 5000), second.outcome],
    [[2, true], 'lease_expired', 2, 'delivered'],
  );
});

test('handlers that block the event loop in turn let acks out between them', async (t) => {
  const { rk, send } = await rig(t);
  await Promise.all([send(), send(), send()]);
  const order = [];
  const handler = () => {
    order.push('handler');
    setImmediate(() => order.push('loop'));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 15);
  };
  await rk.work('q', handler, { concurrency: 3, limit: 3 }).done;
  await new Promise(setImmediate); // the answer to the last ack can come in ahead of that turn's immediates
  assert.deepEqual(order, ['handler', 'loop', 'handler', 'loop', 'handler', 'loop']);
});

test('the ack of a handler that has blocked for a while leaves before the next one starts', async (t) => {
  const { rk, send, server } = await rig(t);
  const first = await send('first');
  await send('second');
  const awaitFirst = `fetch('${server.url}/v1/delivery/result/${first}?wait=20s', { headers: { authorization: 'Bearer ${server.token}' } })
    .then((response) => response.json()).then(({ state }) => process.stdout.write(state))`;
  let seen;
  const handler = ({ payload }) => {
    if (payload === 'first') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 30);
    else seen = String(execFileSync(process.execPath, ['-e', awaitFirst]));
  };
  await rk.work('q', handler, { concurrency: 2, limit: 2 }).done;
  assert.equal(seen, 'delivered');
});

test('a handler that hangs loses its slot loudly, and may still ack', async (t) => {
  const { rk, send, counts, lines } = await rig(t, { lease: '1s', timeout: '1s', ...slowRetry });
  await send('hangs');
  await send('quick');
  const { setTimeout: real } = globalThis;
  t.mock.method(globalThis, 'setTimeout', (action, wait) => real(action, wait === 30_000 && hurry ? 1 : wait));
  let hurry = false;
  const finish = gate();
  rk.work('q', ({ payload, signal }) => {
    // Its 30 s are cut short, and no call's are.
    signal.addEventListener('abort', () => {
      hurry = true;
      queueMicrotask(() => {
        hurry = false;
      });
    });
    return payload === 'hangs' ? finish : undefined;
  });
  await eventually(async () => (await counts()).delivered === 1);
  assert.match(lines.join(), /its slot is given to other work/);
  finish.open();
  await eventually(async () => (await counts()).delivered === 2);
});

test("a gateway's own problem document does not end a worker", async (t) => {
  const { server, connect, send, counts } = await rig(t);
  const way = await proxy(t, server);
  way.meddle = ({ response }) => {
    way.meddle = undefined;
    response.writeHead(503).end('{"code":"no_backend","detail":"later"}');
  };
  await send();
  await connect({ url: way.url, retries: 0 }).work('q', () => {}, { limit: 1 }).done;
  assert.deepEqual(await counts(), { delivered: 1 });
});

test('a test server does not outlive a test that is killed', async (t) => {
  const { server } = await rig(t);
  const source = `import { startServer } from 'reknock/testing'; console.log((await startServer()).url); setInterval(() => {}, 1000);`;
  const folder = await mkdtemp(join(tmpdir(), 'reknock-killed-'));
  t.after(() => rm(folder, { recursive: true, maxRetries: 5 }));
  const child = script(t, server, source, { REKNOCK_BIN: process.env.REKNOCK_BIN, TMPDIR: folder });
  const url = String(await once(child.stdout, 'data')).trim();
  child.kill('SIGKILL');
  await eventually(() =>
    fetch(`${url}/healthz`).then(
      () => false,
      () => true,
    ),
  );
});

test('a handler is told the tenant and the priority', async (t) => {
  const { rk, send } = await rig(t);
  await send(1, { tenant: 'acme', priority: 2 });
  const seen = [];
  await rk.work('q', ({ tenant, priority }) => void seen.push([tenant, priority]), { untilIdle: true }).done;
  assert.deepEqual(seen, [['acme', 2]]);
});
