import assert from 'node:assert/strict';
import { test } from 'node:test';
import { project, sdk } from './project.js';

const contract = `import { defineContract, typeOf } from 'reknock';
import * as v from 'valibot';
import { z } from 'zod';

export const contract = defineContract({
  topics: { welcome: v.object({ to: v.pipe(v.string(), v.email()) }), invoice: typeOf<{ cents: number; due: Date }>() },
  queues: {
    mail: { topics: ['welcome', 'invoice'] },
    render: { payload: z.object({ month: z.coerce.date(), pages: z.number().default(1) }), result: z.object({ url: z.string() }) },
    dated: { payload: z.object({ at: z.date() }) },
    slow: { payload: z.number().refine(async (n) => await new Promise((go) => setTimeout(go, 30 - 10 * n, true))) },
  },
});`;

const mistakes = `import { defineContract, type HandlerOf, Reknock, typeOf } from 'reknock';
import { contract } from './contract.js';
const jobs = new Reknock().typed(contract);
${[
  "jobs.publish({ queues: ['rendr'], payload: { month: '2030-01' } })",
  "jobs.publish({ queues: ['render'], payload: { month: '2030-01', pages: '2' } })",
  "jobs.publish({ queues: ['render'], payload: { month: '2030-01', page: 2 } })",
  "jobs.publish({ queues: ['render', 'dated'], payload: { month: '2030-01' } })",
  "jobs.publish({ queues: ['mail'], payload: { to: '' } })",
  "jobs.publish({ queues: ['render'], topic: 'welcome', payload: { to: '' } })",
  "jobs.publish({ topic: 'welcom', payload: { to: '' } })",
  "jobs.publish({ topic: 'welcome', payload: { cents: 1, due: new Date() } })",
  "jobs.publish({ topic: 'welcome', payload: { to: '' }, dealy: '1s' })",
  "jobs.queues.set({ name: 'rendr' })",
  "jobs.schedules.set({ name: 's', every: '1m', queues: ['rendr'], payload: { month: '2030-01' } })",
  "jobs.schedules.set({ name: 's', every: '1m', topic: 'welcome', payload: { wrong: 1 } })",
  "jobs.work('rendr', () => ({ url: '' }))",
  "jobs.work('render', ({ payload }) => ({ url: payload.moth }))",
  "jobs.work('render', async () => ({ url: 1 }))",
  "jobs.work('render', async () => {})",
  "jobs.work('mail', ({ payload }) => payload.to)",
  "jobs.work('mail', (work) => work.topic === 'invoice' && work.payload.due.getTime())",
  "jobs.result({ id: 'dlv_1', queue: 'render' }).then((result) => result.uri)",
  "defineContract({ topics: { a: typeOf<1>() }, queues: { q: { topics: ['b'] } } })",
  "const handler: HandlerOf<typeof contract, 'rendr'> = () => {}",
]
  .map((line) => `// @ts-expect-error\n${line};`)
  .join('\n')}`;

const app = `import assert from 'node:assert/strict';
import { type HandlerOf, Permanent } from 'reknock';
import { runHandler, startServer } from 'reknock/testing';
import { contract } from './contract.js';

const render: HandlerOf<typeof contract, 'render'> = ({ payload, progress }) => {
  progress(50);
  if (payload.pages < 0) throw new Permanent('no_pages');
  return { url: payload.month.getUTCFullYear() + '/' + payload.pages.toFixed() };
};

const unit = (payload: unknown) => runHandler(render, payload, { contract, queue: 'render' });
assert.deepEqual(await unit({ month: '2030-01' }), { outcome: 'delivered', result: { url: '2030/1' }, progress: [50] });
assert.equal((await unit({ month: '2030-01', pages: -1 })).class, 'no_pages');
assert.equal((await unit({})).class, 'bad_payload');

const server = await startServer({ config: 'queues: [{name: mail, topics: [">"]}, {name: render}, {name: slow}]' });
const [rk, jobs] = [server.client, server.client.typed(contract)];
jobs.work('render', render);
jobs.work('mail', ({ topic, payload }) => (topic === 'welcome' ? payload.to : payload.due.slice(0, 4)));

const { url } = await jobs.result(await jobs.publish({ queues: ['render'], topic: 'label', payload: { month: new Date('2031-01') } }));
assert.equal(url.toUpperCase(), '2031/1');
assert.equal(await jobs.result(await jobs.publish({ topic: 'invoice', payload: { cents: 1, due: new Date('2032') } })), '2032');

await assert.rejects(jobs.publish({ topic: 'welcome', payload: { to: 'nobody' } }), { code: 'invalid', field: 'payload.to' });
await assert.rejects(jobs.publish({ queues: ['dated'], payload: { at: new Date() } }), { field: 'payload.at' });
await assert.rejects(jobs.publish({ topic: 'welcom' as 'welcome', payload: { to: '' } }), /"welcom" is unknown.*welcome, invoice/);
await jobs.queues.set({ name: 'dated' });
await assert.rejects(jobs.schedules.set({ name: 's', every: '1h', topic: 'welcome', payload: { to: 'nobody' } }), { field: 'payload.to' });
await jobs.schedules.set({ name: 's', cron: '@yearly', topic: 'welcome', payload: { to: 'a@example.com' } });
await jobs.schedules.set({ name: 's', timezone: 'Europe/Oslo' });
assert.equal((await jobs.schedules.get('s')).topic, 'welcome');
assert.throws(() => jobs.work('rendr' as 'render', render), /"rendr" is unknown/);

for (const [topic, why] of [['welcome', 'the schema does not allow payload.to'], ['other', 'the contract of queue mail has no topic other']]) {
  const untyped = await rk.publish({ topic, payload: { to: 'a secret' } });
  await assert.rejects(rk.result(untyped), { code: 'not_delivered', delivery: { state: 'dead', class: 'bad_payload', error: why } });
}

await Promise.all([0, 1, 2].map((payload) => jobs.publish({ queues: ['slow'], payload, orderKey: 'k' })));
const order: number[] = [];
await jobs.work('slow', ({ payload }) => void order.push(payload), { limit: 3 }).done;
assert.deepEqual(order, [0, 1, 2]);
await server.close();
console.log('done');`;

test('a contract refuses mistakes when they are compiled, and bad payloads when they run', async (t) => {
  const { write, node, tsc } = await project(t, sdk, 'zod', 'valibot', '@types');
  await write({ 'contract.ts': contract, 'mistakes.ts': mistakes, 'app.ts': app });
  await tsc('--module', 'node16', '--types', 'node', '--skipLibCheck', '--declaration', 'mistakes.ts', 'app.ts');
  assert.equal(await node('app.js', { REKNOCK_BIN: process.env.REKNOCK_BIN }), 'done\n');
});
