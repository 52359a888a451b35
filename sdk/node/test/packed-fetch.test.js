import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { build } from 'esbuild';
import { project, sdk } from './project.js';
import { rig } from './rig.js';

// One client serves all requests, as is usual there.
const edge = `import { defineContract, Reknock, ReknockError, typeOf, verifyWebhook } from 'reknock/fetch';

const contract = defineContract({ queues: { q: { payload: typeOf<number>(), result: typeOf<number>() } } });
const connect = (env: Record<string, string>) => new Reknock({ url: env.URL, token: env.TOKEN }).typed(contract);
let client: ReturnType<typeof connect>;

export default {
  async fetch(request: Request, env: Record<string, string>) {
    client ??= connect(env);
    const orderKey = new URL(request.url).pathname;
    try {
      if (orderKey === '/hook') {
        const { payload } = await verifyWebhook<number>({ secret: env.SECRET, headers: request.headers, body: await request.arrayBuffer() });
        return Response.json(await client.publish({ queues: ['q'], payload }));
      }
      const jobs = await Promise.all([1, 2, 3].map((payload) => client.publish({ queues: ['q'], payload, orderKey })));
      return Response.json([typeof (globalThis as { process?: unknown }).process, ...(await Promise.all(jobs.map((job) => client.result(job))))]);
    } catch (error) {
      return new Response(error instanceof ReknockError ? error.code : String(error), { status: 400 });
    }
  },
};`;

const config = (bindings) => `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [(name = "main", worker = .main), (name = "internet", network = (allow = ["local"]))],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
);
const main :Workerd.Worker = (
  modules = [(name = "edge", esModule = embed "bundle.js")],
  compatibilityDate = "2025-01-01",
  bindings = [${Object.entries(bindings).map(([name, text]) => `(name = "${name}", text = "${text}")`)}],
);`;

test('reknock/fetch publishes, waits and verifies webhooks in workerd', async (t) => {
  const { cwd, write, tsc } = await project(t, sdk);
  const { server, rk, counts } = await rig(t);
  const SECRET = `whsec_${Buffer.alloc(32, 7).toString('base64')}`;
  await write({ 'edge.ts': edge, 'config.capnp': config({ URL: server.url, TOKEN: server.token, SECRET }) });
  await tsc('--noEmit', '--module', 'esnext', '--moduleResolution', 'bundler', '--lib', 'es2022,webworker', 'edge.ts'); // without Node.js's types
  await build({ absWorkingDir: cwd, entryPoints: ['edge.ts'], bundle: true, platform: 'neutral', outfile: 'bundle.js' });
  const stdio = ['ignore', 'inherit', 'inherit', 'pipe'];
  const workerd = spawn(createRequire(import.meta.url)('workerd').default, ['serve', 'config.capnp', '--control-fd=3'], {
    cwd,
    stdio,
  });
  t.after(() => workerd.kill('SIGKILL'));
  const [listening] = await once(createInterface(workerd.stdio[3]), 'line');
  const url = `http://127.0.0.1:${JSON.parse(listening).port}`;

  const seen = [];
  const worker = rk.work('q', ({ payload }) => seen.push(payload) && 10 * payload);
  assert.deepEqual(
    [await (await fetch(`${url}/alone`)).json(), seen],
    [
      ['undefined', 10, 20, 30],
      [1, 2, 3],
    ],
  );
  const answers = await Promise.all(Array.from({ length: 20 }, async (_, i) => (await fetch(`${url}/${i % 2}`)).text()));
  assert.deepEqual(new Set(answers), new Set(['["undefined",10,20,30]']));
  await worker.stop();

  for (const [name, fill] of [
    ['right', 7],
    ['wrong', 8],
  ]) {
    const secrets = [`whsec_${Buffer.alloc(32, fill).toString('base64')}`];
    await rk.queues.set({ name, push: { webhook: { url: `${url}/hook`, secrets } } });
  }
  const { deliveries } = await rk.publish({ queues: ['right', 'wrong'], payload: 7 });
  await rk.result(deliveries[0]);
  await assert.rejects(rk.result(deliveries[1]), /http_400/);
  assert.match((await rk.deliveries.get(deliveries[1].id)).history[0].error, /invalid_signature/);
  assert.deepEqual(await counts(), { delivered: 63, pending: 1 });
});
