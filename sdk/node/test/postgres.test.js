import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import pg from 'pg';
import { Reknock, rawJson, schema } from 'reknock';
import { needsPostgres, postgres, rig } from './rig.js';

async function database(t) {
  const name = `app_${randomUUID().slice(0, 8)}`;
  const settings = { connectionString: postgres, options: `-c search_path=${name}` };
  const [pool, client] = [new pg.Pool(settings), new pg.Client(settings)];
  t.after(() => Promise.all([pool.end(), client.end()]));
  await client.connect();
  await pool.query(`CREATE SCHEMA ${name}; ${schema}; CREATE TABLE ledger (note text)`);
  const notes = async () => (await pool.query('SELECT note FROM ledger')).rows.map((row) => row.note);
  return { pool, client, notes, source: { name: 'app', outbox: { url: `${postgres}&schema=${name}` } } };
}

const write = (note) => (tx) => tx.query('INSERT INTO ledger VALUES ($1)', [note]);

test('the outbox publishes what commits, and needs no server to write to', needsPostgres, async (t) => {
  const { pool, client, source } = await database(t);
  const offline = new Reknock({ token: '' });
  const event = {
    queues: ['q'],
    payload: rawJson('{"z": 9007199254740993}'),
    orderKey: 'k',
    deadline: new Date(Date.now() + 3_600_000),
  };
  await assert.rejects(offline.publish(event, { tx: pool }), /is a pool/);
  const ids = [];
  for (const end of ['ROLLBACK', 'COMMIT']) {
    await client.query('BEGIN');
    ids.push((await offline.publish(event, { tx: client })).id);
    await client.query(end);
  }
  const { rk, counts } = await rig(t, {}, { queues: [{ name: 'q' }], sources: [source] });
  let got;
  await rk.work(
    'q',
    ({ eventId, rawPayload, deadline }) => {
      got = [eventId, rawPayload, deadline];
    },
    { limit: 1 },
  ).done;
  assert.deepEqual([got, await counts()], [[ids[1], '{"z": 9007199254740993}', event.deadline], { delivered: 1 }]);
});

test('with a pool, a write happens exactly once whatever fails around it', needsPostgres, async (t) => {
  const { pool, notes } = await database(t);
  const { rk, send } = await rig(t, { retry: { base: 1 } }, { providers: [{ name: 'q', adaptive: false }] });
  const id = await send();
  const mishaps = [
    () => Promise.reject(new Error('before the commit')),
    (tx) => tx.query('SELECT 1/0').catch(() => 'swallowed'),
    (tx) => tx.query('SELECT pg_terminate_backend(pg_backend_pid())'),
  ];
  const handler = async ({ onceInTx, attempt }) => {
    await onceInTx(pool, (tx) => write(`attempt ${attempt}`)(tx).then(() => mishaps[attempt - 1]?.(tx)));
    if (attempt === 4) throw new Error('after the commit');
  };
  await rk.work('q', handler, { limit: 5 }).done;
  assert.deepEqual(
    [await notes(), (await rk.deliveries.get(id)).endReason, pool.totalCount],
    [['attempt 4'], 'duplicate', pool.idleCount],
  );
});

test('deliveries that race for a key write once', needsPostgres, async (t) => {
  const { pool, notes } = await database(t);
  const { rk, send, counts } = await rig(t);
  await Promise.all(Array.from({ length: 20 }, () => send()));
  await rk.work('q', ({ onceInTx }) => onceInTx(pool, 'rent:7', write('rent')), { concurrency: 20, limit: 20 }).done;
  assert.deepEqual([await notes(), await counts()], [['rent'], { delivered: 20 }]);
});

test("in the caller's transaction, a key is recorded only with its write", needsPostgres, async (t) => {
  const { client, notes } = await database(t);
  const { rk, send, outcomes } = await rig(t);
  const id = await send();
  const handler = async ({ onceInTx }) => {
    await assert.rejects(onceInTx(client, write('outside')), /is in no transaction/);
    await client.query('BEGIN');
    const overlapping = [
      onceInTx(client, (tx) => write('undone')(tx).then(() => new Error('caught'))),
      onceInTx(client, 'b', write('b')),
    ];
    assert.deepEqual(
      (await Promise.allSettled(overlapping)).map(({ reason }) => reason.message.slice(0, 12)),
      ['caught', 'db is in use'],
    );
    await client.query('COMMIT; BEGIN');
    await onceInTx(client, write('written'));
    await assert.rejects(onceInTx(client, write('a second')), /give each effect its own/);
    await client.query('COMMIT; BEGIN; DROP TABLE reknock_once');
    await assert.rejects(onceInTx(client, write('no table')), /reknock schema/);
    await client.query('ROLLBACK');
  };
  await rk.work('q', handler, { limit: 1 }).done;
  assert.deepEqual([await notes(), await outcomes(id)], [['written'], ['delivered']]);
});

test('a call whose transaction is rolled back under it records nothing', needsPostgres, async (t) => {
  const { client, notes } = await database(t);
  const { rk, send, outcomes } = await rig(t);
  const id = await send();
  const handler = async ({ onceInTx }) => {
    await client.query('BEGIN');
    const call = onceInTx(client, 'k', write('too late'));
    await Promise.all([client.query('ROLLBACK'), assert.rejects(call, /has left its transaction/)]);
    await client.query('BEGIN');
    await onceInTx(client, 'k', write('written'));
    await client.query('COMMIT');
  };
  await rk.work('q', handler, { limit: 1 }).done;
  assert.deepEqual([await notes(), await outcomes(id)], [['written'], ['delivered']]);
});

test('a call that fails inside another takes that one back too', needsPostgres, async (t) => {
  const { pool, client, notes } = await database(t);
  const { rk, send, outcomes } = await rig(t);
  const id = await send();
  const adapter = () => ({ query: (text, values) => client.query(text, values) });
  const handler = async ({ onceInTx }) => {
    const inner = () => onceInTx(adapter(), 'inner', () => new Error('from within'));
    await client.query('BEGIN');
    await assert.rejects(
      onceInTx(adapter(), 'outer', (tx) => write('half')(tx).then(inner)),
      /from within/,
    );
    await client.query('COMMIT');
  };
  await rk.work('q', handler, { limit: 1 }).done;
  assert.deepEqual([await notes(), (await pool.query('TABLE reknock_once')).rows, await outcomes(id)], [[], [], ['delivered']]);
});
