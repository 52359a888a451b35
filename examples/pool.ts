// Two worker processes post rent to a system that throttles. One is killed between its write and its ack.

import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import pg from 'pg';
import { schema } from 'reknock';
import { startServer } from 'reknock/testing';
import type { Charge } from './pool-worker.js';
import { mockProvider, until } from './stage.js';

const DATABASE_URL = process.env.SCRATCH_POSTGRES;
if (!DATABASE_URL) {
  console.log('SKIPPED: this example needs PostgreSQL to be installed, and is run with: make example-pool');
  process.exit();
}
const db = new pg.Pool({ connectionString: DATABASE_URL, allowExitOnIdle: true });
await db.query(`${schema}; CREATE TABLE ledger (unit int, cents int)`);

// It takes 20 calls a second, and says so to nobody.
let nextAt = 0;
const pms = await mockProvider<Charge>(() => {
  if (Date.now() < nextAt) return 429;
  nextAt = Date.now() + 50;
  return 200;
});

const server = await startServer();
const rk = server.client;
await rk.queues.set({ name: 'charges', retry: { base: '100ms' } });
const units = Array.from({ length: 40 }, (_, unit) => unit);
await Promise.all(units.map((unit) => rk.publish({ id: `rent:${unit}`, queues: ['charges'], payload: { unit, cents: 90_000 } })));

const env = { REKNOCK_URL: server.url, REKNOCK_TOKEN: server.token, PMS_URL: pms.url, DATABASE_URL };
const workers = [1, 2].map(() => fork(new URL('./pool-worker.js', import.meta.url), { env }));
const exits = workers.map((worker) => once(worker, 'exit'));
try {
  await until('all rent is posted', async () => (await rk.queues.get('charges')).counts.delivered === units.length);
} finally {
  for (const worker of workers) worker.kill();
}
const killed = (await Promise.all(exits)).filter(([, signal]) => signal === 'SIGKILL').length;
const [interrupted] = (await rk.events.get('rent:7')).deliveries;
await server.close();

const throttled = pms.calls.length - pms.accepted().length;
console.log(`${throttled} calls were throttled, ${killed} worker was killed, and unit 7 ended as a ${interrupted?.endReason}`);
assert.deepEqual([throttled > 0, killed, interrupted?.endReason], [true, 1, 'duplicate']);
assert.deepEqual(
  (await db.query('SELECT unit FROM ledger ORDER BY unit')).rows.map((row) => row.unit),
  units,
  'each is written once',
);
// The kill may also have cut off another call, which then came again with its key: once is at least once.
assert.equal(new Set(pms.calls.filter((call) => call.status === 200).map((call) => call.key)).size, units.length);
assert.equal(pms.accepted().filter((charge) => charge.unit === 7).length, 1);
