import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { adoptFailed, returnTo } from 'reknock/bullmq';
import { needsRedis, startRedis } from './redis.js';
import { all, eventually, rig } from './rig.js';

const why = { reason: 'a test' };
const none = { new: 0, again: 0, known: 0, live: 0, refused: [] };

/** A BullMQ queue on a Redis of its own, and a worker that fails each job until `app.fixed` is set. */
async function bull(t, version, settings, workerOptions) {
  const { Queue, Worker } = await import(version);
  const { connection, stop } = await startRedis();
  const app = { fixed: false, runs: [] };
  const queue = new Queue('mail', { connection });
  const handle = async (job) => {
    app.runs.push({ id: job.id, name: job.name, data: job.data });
    if (!app.fixed) throw new Error('the template is missing');
  };
  const worker = new Worker('mail', handle, { connection, concurrency: 10, ...workerOptions });
  t.after(async () => {
    await Promise.all([worker.close(true), queue.close()]);
    await stop();
  });
  const made = await rig(t, settings);
  const adopt = (more) => adoptFailed(made.rk, queue, { queue: 'q', limit: 1000, ...why, ...more });
  const failed = (n) => eventually(async () => (await queue.getFailedCount()) === n);
  const redrive = async (selector) => {
    app.runs.length = 0;
    const { selected } = await made.rk.dlq.redrive('q', { ...why, limit: 1000, ...selector });
    await made.rk.work('q', returnTo(queue), { untilIdle: true }).done;
    return selected;
  };
  return { ...made, app, queue, adopt, failed, redrive };
}

// The early one is from before `retry` could reset a job's attempts.
for (const version of ['bullmq', 'bullmq5', 'bullmq5-early']) describe(version, () => adapterTests(version));

function adapterTests(version) {
  test('failed jobs are adopted within a limit, and the chosen ones go back as themselves', needsRedis, async (t) => {
    const { rk, app, queue, adopt, failed, redrive, counts } = await bull(t, version);
    await queue.addBulk(Array.from({ length: 130 }, (_, n) => ({ name: 'digest', data: { n } })));
    await queue.add('welcome', { to: 'ada' }, { jobId: 'user-7', attempts: 2 });
    const large = await queue.add('large', 'x'.repeat(1 << 20));
    await failed(132);

    assert.deepEqual(await adopt({ limit: 20 }), { ...none, new: 20 });
    const progress = [];
    assert.deepEqual(await adopt({ onProgress: (soFar) => progress.push(soFar.new + soFar.known) }), {
      ...none,
      new: 111,
      known: 20,
      refused: [{ jobId: large.id, detail: 'it is over 1 MiB' }],
    });
    assert.deepEqual(progress, [100, 131]);
    const [dead] = await all(rk.dlq.list('q', { entity: 'user-7' }));
    assert.deepEqual(
      [dead.class, dead.error, dead.attempts, dead.deadReason],
      ['welcome', 'the template is missing', 2, 'imported'],
    );

    app.fixed = true;
    await rk.deliveries.correct(dead.id, {
      ...why,
      payload: { ...(await rk.deliveries.payload(dead.id)).payload, data: { to: 'grace' } },
    });
    assert.equal(await redrive({ class: 'welcome' }), 1);
    await eventually(async () => (await queue.getCompletedCount()) === 1);
    assert.deepEqual(app.runs, [{ id: 'user-7', name: 'welcome', data: { to: 'grace' } }]);
    assert.deepEqual(await counts(), { dead: 130, delivered: 1 });
  });

  test('a job that fails again is the same delivery, also if BullMQ had removed it, so the cap holds', needsRedis, async (t) => {
    const { app, queue, adopt, failed, redrive, counts } = await bull(t, version, { maxRedrives: 3 });
    const job = await queue.add('welcome', { to: 'ada' }, { attempts: 2 });
    await failed(1);
    await adopt();
    for (const removed of [false, true, false]) {
      if (removed) await job.remove();
      assert.equal(await redrive(), 1);
      await eventually(() => app.runs.length === 2);
      await failed(1);
      assert.deepEqual(app.runs[1].data, { to: 'ada' });
      assert.deepEqual(
        [await adopt(), await adopt()],
        [
          { ...none, again: 1 },
          { ...none, known: 1 },
        ],
      );
    }
    assert.equal(await redrive(), 0);
    assert.deepEqual(await counts(), { dead: 1 });
  });

  test('a job that someone has retried in BullMQ is not run again', needsRedis, async (t) => {
    const { app, queue, adopt, failed, redrive, counts } = await bull(t, version);
    const job = await queue.add('welcome', {});
    await failed(1);
    await adopt();
    app.fixed = true;
    await job.retry();
    await eventually(() => job.isCompleted());
    await redrive();
    assert.deepEqual([app.runs, await counts()], [[], { obsolete: 1 }]);
  });

  test('a job that has used up its starts runs when it is redriven', needsRedis, async (t) => {
    const { app, queue, adopt, failed, redrive } = await bull(t, version, {}, { maxStartedAttempts: 1 });
    const job = await queue.add('welcome', {});
    await failed(1);
    await adopt();
    app.fixed = true;
    await redrive();
    await eventually(async () => ['completed', 'failed'].includes(await job.getState()));
    assert.deepEqual([await job.getState(), app.runs.length], ['completed', 1]);
  });
}
