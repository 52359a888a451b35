import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

export const needsRedis = { skip: spawnSync('redis-server', ['--version']).status !== 0 && 'Redis is not installed' };

export async function startRedis() {
  const dir = await mkdtemp(join(tmpdir(), 'reknock-redis-'));
  const connection = { path: join(dir, 'socket') };
  const redis = spawn('redis-server', ['--port', '0', '--unixsocket', connection.path, '--dir', dir, '--save', '']);
  for await (const line of createInterface(redis.stdout)) if (/ready to accept/i.test(line)) break;
  const stop = async () => {
    redis.kill('SIGKILL');
    await once(redis, 'exit');
    await rm(dir, { recursive: true });
  };
  return { connection, stop };
}
