import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { startServer } from 'reknock/testing';
import { project, sdk, sdkAndServer } from './project.js';

// Each takes Permanent from the other build, and leaves its server for the exit to clean up.
const program = (imports) => `${imports}
async function main() {
  const server = await startServer({ config: 'queues: [{name: q}]' });
  const rk = new Reknock({ url: server.url, token: server.token });
  const { Permanent } = await other();
  await rk.publish({ queues: ['q'], payload: { n: 1 } });
  await rk.work('q', () => { throw new Permanent('p'); }, { limit: 1 }).done;
  console.log((await rk.queues.get('q')).counts.dead);
}
main();`;

const typed = `import { Reknock, type Work } from 'reknock';
import { startServer } from 'reknock/testing';
new Reknock().work('q', async ({ payload, once }: Work<{ n: number }>) => void (await once(() => payload.n)).toFixed());
// @ts-expect-error
new Reknock().queues.set({ name: 'q', retry: { maxAttemps: 1 } });
startServer().then((server) => server.client.publish({ topic: 't', payload: 1, delay: '5s', deadline: new Date() }));`;

test('the packed SDK and server work in an empty project without Go, from import and from require', async (t) => {
  const { cwd, env, write, run, node, tsc } = await project(t, sdkAndServer, '@types');
  await write({
    'app.mjs':
      program(`import { createRequire } from 'node:module'; import { Reknock } from 'reknock'; import { startServer } from 'reknock/testing';
      const other = () => createRequire(import.meta.url)('reknock');`),
    'app.cjs': program(`const { Reknock } = require('reknock'); const { startServer } = require('reknock/testing');
      const other = () => import('reknock');`),
    'typed.mts': typed,
    'typed.cts': typed,
  });
  const only = { PATH: '', TMPDIR: cwd, REKNOCK_DB: '/not/for/tests' };
  for (const app of ['app.mjs', 'app.cjs'])
    assert.equal(
      await node(['--no-experimental-require-module', app].slice(process.features.require_module ? 0 : 1), only),
      '1\n',
    );
  assert.deepEqual(
    (await readdir(cwd)).filter((name) => /^reknock-\w{6}$/.test(name)),
    [],
  );
  await tsc('--noEmit', '--module', 'node16', '--types', 'node', 'typed.mts', 'typed.cts');

  assert.match(await run('npx', ['--offline', 'reknock', 'demo']), /redrive/i);
  await assert.rejects(run('npx', ['--offline', 'reknock', 'no-such-command']), /unknown command/);

  const options = { cwd, env: { ...env, REKNOCK_TOKEN: 'x'.repeat(32) } };
  const serving = spawn(join(cwd, 'node_modules/.bin/reknock'), ['serve', '--listen', '127.0.0.1:0'], options);
  for await (const line of createInterface(serving.stderr)) if (line.includes('listening')) serving.kill('SIGTERM');
  assert.equal(serving.exitCode ?? (await once(serving, 'exit'))[0], 0);

  await rm(join(cwd, `node_modules/@reknock/server-${process.platform}-${process.arch}`), { recursive: true });
  await assert.rejects(node('node_modules/.bin/reknock'), /the package @reknock\/server-.* is missing/);
});

test('the SDK brings no server and no other package, and installs beside BullMQ 5 and 6', async (t) => {
  const { cwd, installed, write, run } = await project(t, sdk);
  assert.deepEqual(installed, ['reknock']);
  await mkdir(join(cwd, 'peer'));
  for (const version of ['5.0.0', '6.0.0']) {
    // npm goes by the name and the version, and a package of only those needs no registry.
    await write({ 'peer/package.json': JSON.stringify({ name: 'bullmq', version }) });
    const tarball = await run('npm', ['pack', '--silent', './peer']);
    await run('npm', ['install', '--offline', '--no-audit', `./${tarball.trim()}`]);
    assert.match(await run('npm', ['ls', 'bullmq']), new RegExp(`bullmq@${version} deduped`));
  }
});

test('a test server that cannot start says why', async () => {
  await assert.rejects(startServer({ binary: 'no-such-program' }), /REKNOCK_BIN/);
  await assert.rejects(startServer({ config: 'queues: [{nmae: q}]' }), /line 1.*nmae/);
});
