// One process of the pool in pool.ts. It tells the property-management system of a charge, and books it.

import pg from 'pg';
import { Reknock } from 'reknock';
import { post } from './stage.js';

export interface Charge {
  unit: number;
  cents: number;
}

const rk = new Reknock();
const db = new pg.Pool({ connectionString: process.env.DATABASE_URL, allowExitOnIdle: true });
process.once('SIGTERM', () => rk.close());

rk.work<Charge>(
  'charges',
  async (work) => {
    const { payload, once, onceInTx, maybeSent } = work;
    await once(() => post(String(process.env.PMS_URL), work));
    await onceInTx(db, (tx) => tx.query('INSERT INTO ledger VALUES ($1, $2)', [payload.unit, payload.cents]));
    if (payload.unit === 7 && !maybeSent) process.kill(process.pid, 'SIGKILL'); // the worst moment: written, and not yet acked
  },
  { concurrency: 8, lease: '3s' }, // the default of 10s would only make you wait longer
);
