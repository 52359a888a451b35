import assert from 'node:assert/strict';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { rawJson, verifyWebhook } from 'reknock';
import { gate, rig, serve } from './rig.js';

test('a real push is verified, and nothing that differs from it', async (t) => {
  const { rk } = await rig(t);
  const arrived = gate();
  const url = await serve(t, async (request, response) => {
    arrived.open({ headers: request.headers, body: await buffer(request) });
    response.end();
  });
  const [secret] = (await rk.queues.set({ name: 'hook', topics: ['t'], push: { webhook: { url } } })).push.webhook.secrets;
  const { deliveries } = await rk.publish({
    id: 'é 4+2/x',
    topic: 't',
    tenant: 'é 100%',
    priority: 2,
    payload: rawJson('{"é": 1.10}'),
  });
  const { headers, body } = await arrived;
  const { key } = await rk.deliveries.get(deliveries[0].id);
  const other = `whsec_${'A'.repeat(32)}`;

  const pushed = {
    key,
    payload: { é: 1.1 },
    rawPayload: '{"é": 1.10}',
    eventId: 'é 4+2/x',
    topic: 't',
    tenant: 'é 100%',
    priority: 2,
    attempt: 1,
    maybeSent: false,
  };
  assert.deepEqual(verifyWebhook({ secret, headers, body }), pushed);
  assert.deepEqual(verifyWebhook({ secret: [other, secret], headers: new Headers(headers), body: body.toString() }), pushed);

  const refused = (code, change) => assert.throws(() => verifyWebhook({ secret, headers, body, ...change }), { code });
  refused('invalid_signature', { secret: other });
  refused('invalid_signature', { secret: [] });
  refused('invalid_signature', { body: '{"é":1.1}' });
  for (const name of ['webhook-id', 'webhook-timestamp', 'webhook-signature']) {
    for (const value of [undefined, '1', 'v1,é']) refused('invalid_signature', { headers: { ...headers, [name]: value } });
  }
  refused('invalid', { secret: undefined });
  refused('invalid', { body: pushed.payload });
  for (const minutes of [-6, 6]) {
    t.mock.method(Date, 'now', () => headers['webhook-timestamp'] * 1000 + minutes * 60_000);
    refused('invalid_signature', {});
  }
});
