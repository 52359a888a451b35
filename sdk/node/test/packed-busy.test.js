import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { build } from 'esbuild';
import { project, sdk } from './project.js';
import { eventually, gate, proxy, rig } from './rig.js';

const lease = 4000;

// It blocks its event loop for as many milliseconds as the payload says, on the first attempt. With null that is for ever.
const worker = `import { writeSync } from 'node:fs';
import { Reknock } from 'reknock';
new Reknock().work('q', async ({ payload, deliveryId, attempt, progress, headers }) => {
  if (headers?.after) await new Promise((go) => setTimeout(go, Number(headers.after)));
  writeSync(1, deliveryId + '\\n');
  progress('rendering');
  if (attempt === 1) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, payload ?? Infinity);
  return attempt;
}, { lease: ${lease}, concurrency: Number(process.argv[2]) });`;

test('a handler that blocks the event loop, from a bundle', { concurrency: true }, async (t) => {
  const { cwd, env, write } = await project(t, sdk);
  await write({ 'worker.js': worker });
  for (const [format, outfile] of [
    ['esm', 'bundle.mjs'],
    ['cjs', 'bundle.cjs'],
  ])
    await build({
      absWorkingDir: cwd,
      entryPoints: ['worker.js'],
      bundle: true,
      minify: true,
      keepNames: true,
      platform: 'node',
      format,
      outfile,
    });
  await rm(join(cwd, 'node_modules'), { recursive: true });

  async function stage(t, queue) {
    const made = await rig(t, { retry: { base: '1ms' }, ...queue });
    const started = [];
    const start = (bundle, concurrency, REKNOCK_URL = made.server.url) => {
      const { token: REKNOCK_TOKEN } = made.server;
      const child = spawn(process.execPath, [bundle, concurrency], { cwd, env: { ...env, REKNOCK_URL, REKNOCK_TOKEN } });
      t.after(() => child.kill('SIGKILL'));
      createInterface(child.stdout).on('line', (id) => started.push(id));
      return child;
    };
    const begun = (id) => eventually(() => started.includes(id));
    return { ...made, started, start, begun };
  }

  await Promise.all([
    t.test('runs once, and hands back the job that waits behind it', async (t) => {
      const { rk, send, outcomes, started, start, begun } = await stage(t, { onUnknown: 'hold' });
      const ids = [await send(3 * lease), await send(0)];
      start('bundle.mjs', 2);
      await begun(ids[0]);
      start('bundle.mjs', 2);
      await eventually(async () => (await rk.deliveries.get(ids[0])).progress === 'rendering');
      await rk.result(ids[1]);
      assert.equal((await rk.deliveries.get(ids[0])).state, 'leased');
      await rk.result(ids[0]);
      assert.deepEqual(
        [started, await outcomes(ids[0]), await outcomes(ids[1])],
        [ids, ['delivered'], ['released', 'delivered']],
      );
    }),

    t.test('is acked before the next one blocks', async (t) => {
      const { rk, send, start } = await stage(t);
      const ids = [await send(lease / 10), await send(null)];
      start('bundle.mjs', 2);
      assert.equal(await rk.result(ids[0]), 1);
    }),

    t.test('hands back what its poll is granted meanwhile', async (t) => {
      const { server, rk, send, outcomes, started, start, begun } = await stage(t);
      const [way, granted] = [await proxy(t, server), gate()];
      way.meddle = async ({ body, pass }) => {
        if (body?.includes('"held_only":true')) await granted;
        return pass();
      };
      start('bundle.cjs', 2, way.url);
      const blocker = await send(3 * lease, { headers: { after: '500' } }); // by when the next poll is out
      await begun(blocker);
      const other = await send(0);
      await eventually(async () => (await rk.deliveries.get(other)).attempts > 0);
      granted.open();
      start('bundle.cjs', 1);
      await rk.result(other);
      assert.equal((await rk.deliveries.get(blocker)).state, 'leased');
      await rk.result(blocker);
      await rk.result(await send(0));
      assert.equal(started.filter((id) => id === other).length, 1);
      assert.deepEqual(await outcomes(other), ['released', 'delivered']);
    }),

    t.test('loses its lease when it is killed', async (t) => {
      const { rk, send, outcomes, start, begun } = await stage(t);
      const [id, killed] = [await send(null), start('bundle.mjs', 1)];
      await begun(id);
      killed.kill('SIGKILL');
      start('bundle.mjs', 1);
      assert.deepEqual([await rk.result(id), await outcomes(id)], [2, ['lease_expired', 'delivered']]);
    }),

    t.test("loses it at the queue's timeout when it hangs", async (t) => {
      const { rk, send, start, begun } = await stage(t, { lease, timeout: 2 * lease });
      const id = await send(null);
      start('bundle.cjs', 1);
      await begun(id);
      start('bundle.cjs', 1);
      assert.equal(await rk.result(id), 2);
      assert.match((await rk.deliveries.get(id)).error, /reached the queue's timeout/);
    }),
  ]);
});
