// One shipment event has two subscribers. The SMS fails, and only the SMS is recovered.

import assert from 'node:assert/strict';
import { startServer } from 'reknock/testing';
import { mockProvider, post, until } from './stage.js';

interface Shipment {
  order: number;
  status: string;
}

let smsIsBroken = true;
const email = await mockProvider<Shipment>();
const sms = await mockProvider<Shipment>(() => (smsIsBroken ? 500 : 200));

const server = await startServer();
const rk = server.client; // in production: new Reknock()
await rk.queues.set({ name: 'email', topics: ['shipment.*'] });
await rk.queues.set({ name: 'sms', topics: ['shipment.*'], retry: { maxAttempts: 3, base: '50ms' } });

rk.work<Shipment>('email', (work) => post(email.url, work));
rk.work<Shipment>('sms', (work) => post(sms.url, work));

const { id } = await rk.publish({ id: 'shipment:42:v3', topic: 'shipment.updated', payload: { order: 42, status: 'shipped' } });
const states = async () => (await rk.events.get(id)).deliveries.map((d) => `${d.queue} ${d.state}`).join(', ');
await until('the e-mail is out, and the SMS is dead', async () => (await states()) === 'email delivered, sms dead');

smsIsBroken = false;
await rk.dlq.redrive('sms', { eventId: id, reason: 'the carrier has mended its fault' });
await until('the SMS is out too', async () => (await states()) === 'email delivered, sms delivered');
await server.close();

assert.deepEqual(email.accepted(), [{ order: 42, status: 'shipped' }]);
assert.deepEqual(
  sms.calls.map((call) => call.status),
  [500, 500, 500, 200],
);
assert.equal(new Set(sms.calls.map((call) => call.key)).size, 1, 'each attempt has the same key');
