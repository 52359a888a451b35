import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';
import { project, sdk } from './project.js';
import { needsRedis, startRedis } from './redis.js';
import { eventually, rig } from './rig.js';

const page = await readFile(new URL('../../../docs/from-bullmq.md', import.meta.url), 'utf8');

/** Runs a service of the page through one story. `tick` is for one whose first clean-up is up to a minute away. */
async function tell(t, name, connection, tick) {
  const { cwd, write } = await project(t, sdk, 'bullmq');
  await write({ 'service.js': page.split(`\`\`\`js ${name}\n`)[1].split('```')[0] });
  const { start } = await import(join(cwd, 'service.js'));
  const [texted, tries] = [[], []];
  let cleaned = 0;
  const render = async (month, progress) => {
    if (tries.push(month) === 1) throw new Error('the first try fails');
    await progress(50);
    return `/${month}.pdf`;
  };
  const service = await start({ connection, render, sendSms: (phone) => texted.push(phone), cleanUp: () => cleaned++ });
  try {
    const inOneHour = new Date(Date.now() + 3_600_000);
    await service.remind(1, 'old number', inOneHour);
    await service.remind(2, 'never', inOneHour);
    await service.forget(2);
    await service.remind(1, 'new number', new Date());
    assert.deepEqual(await service.report('2030-01'), { url: '/2030-01.pdf' });
    await assert.rejects(service.report(''), /no.month/);
    await tick?.();
    await eventually(() => texted.length > 0 && cleaned > 0);
    assert.deepEqual([texted, tries.length], [['new number'], 2]);
  } finally {
    await service.close();
  }
}

test('the service of "From BullMQ" runs on BullMQ', needsRedis, async (t) => {
  const { connection, stop } = await startRedis();
  await tell(t, 'before', connection).finally(stop);
});

test('the service of "From BullMQ" does the same on Reknock', async (t) => {
  const { server, rk } = await rig(t);
  await tell(t, 'after', { url: server.url, token: server.token }, () => rk.schedules.run('clean-up', { reason: 'a test' }));
  const { cancelled, obsolete } = (await rk.queues.get('chores')).counts;
  assert.deepEqual([cancelled, obsolete], [1, 1]);
});
