// An empty project into which the packed tarballs are installed, as a user would.

import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, readdir, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const inCheckout = (path) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));
const packed = inCheckout('.tools/packed'); // by make test-node

export const sdk = /^reknock-\d.*tgz$/;
export const sdkAndServer = /tgz$/;

/** Returns the project's folder, and what writes and runs files in it. Its programs know of no server but the packed one. */
export async function project(t, tarballs, ...libraries) {
  const cwd = await mkdtemp(join(tmpdir(), 'reknock-project-'));
  t.after(() => rm(cwd, { recursive: true }));
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(REKNOCK_|npm_|NODE_TEST)/.test(name)));
  const write = (files) => Promise.all(Object.entries(files).map(([name, text]) => writeFile(join(cwd, name), text)));
  const run = async (program, args, more) => {
    const options = { cwd, env: { ...env, ...more } };
    return (
      await promisify(execFile)(program, args, options).catch((error) => Promise.reject(new Error(error.message + error.stdout)))
    ).stdout;
  };
  await write({ 'package.json': '{"type":"module"}' });
  const chosen = (await readdir(packed)).filter((name) => tarballs.test(name)).map((name) => join(packed, name));
  await run('npm', ['install', '--offline', '--no-audit', ...chosen]);
  await run('npm', ['ci', '--offline', '--no-audit']);
  const installed = (await readdir(join(cwd, 'node_modules'))).filter((name) => name[0] !== '.');
  for (const name of libraries) {
    const link = join(cwd, 'node_modules', name);
    await mkdir(dirname(link), { recursive: true });
    await symlink(inCheckout(`node_modules/${name}`), link);
  }
  const node = (args, more) => run(process.execPath, [args].flat(), more);
  const tsc = (...args) => node([inCheckout('node_modules/typescript/bin/tsc'), '--strict', '--target', 'es2022', ...args]);
  return { cwd, env, installed, write, run, node, tsc };
}
