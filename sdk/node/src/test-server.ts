import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { refuseUnknown } from './options.js';
import { Reknock } from './reknock.js';

export interface ServerOptions {
  /** The server's config file: its YAML, or the same as an object. */
  config?: string | object;
  /** The program. Default: `REKNOCK_BIN`, or else that of the package `@reknock/server`, or else `reknock` on the PATH. */
  binary?: string;
}

/** Starts a real server on a free port of loopback, to which it may also push. Its data is in a temporary folder. */
export async function startServer(options: ServerOptions = {}): Promise<TestServer> {
  refuseUnknown(options, ['config', 'binary']);
  const server = new TestServer(options.binary ?? (process.env.REKNOCK_BIN || (await packagedProgram())), options.config);
  try {
    await server.start();
  } catch (error) {
    await server.close();
    throw error;
  }
  return server;
}

/** The name is in a variable, so that neither a compiler nor a bundler looks for a package which need not be there. */
const serverPackage = '@reknock/server';

async function packagedProgram(): Promise<string> {
  const found: { program(): string } | undefined = await import(/* webpackIgnore: true */ serverPackage).catch(() => undefined);
  return found?.program() ?? 'reknock';
}

class TestServer {
  readonly token = randomUUID();
  readonly #binary: string;
  readonly #folder: string;
  #url = 'http://127.0.0.1:0';
  #client?: Reknock;
  #running?: { child: ChildProcess; exited: Promise<void> };

  /** @internal */
  constructor(binary: string, config: ServerOptions['config'] = '') {
    this.#binary = binary;
    this.#folder = mkdtempSync(join(tmpdir(), 'reknock-'));
    writeFileSync(join(this.#folder, 'reknock.yaml'), typeof config === 'string' ? config : JSON.stringify(config, null, 2));
    open.add(this.#discard);
  }

  get url(): string {
    return this.#url;
  }

  /** A client with the admin token. */
  get client(): Reknock {
    this.#client ??= new Reknock({ url: this.url, token: this.token });
    return this.#client;
  }

  /** Starts the server again after `stop`, with the same data and URL. */
  async start(): Promise<void> {
    if (this.#running) return;
    const files = ['--db', join(this.#folder, 'reknock.db'), '--config', join(this.#folder, 'reknock.yaml')];
    const addresses = [
      '--listen',
      this.#url.replace('http://', ''),
      '--allow-target',
      '127.0.0.0/8',
      '--allow-target',
      '::1/128',
    ];
    // What the environment says of a real server, such as REKNOCK_DB or a collector of spans, is not for this one.
    const inherited = Object.entries(process.env).filter(([name]) => !/^(REKNOCK|OTEL)_/.test(name));
    const env = { ...Object.fromEntries(inherited), REKNOCK_TOKEN: this.token };
    const child = spawn(this.#binary, ['serve', '--stop-with-stdin', ...files, ...addresses], {
      env,
      stdio: ['pipe', 'ignore', 'pipe'],
    });
    this.#running = { child, exited: new Promise((resolve) => child.on('exit', () => resolve()).on('error', () => resolve())) };
    this.#url = await listening(child, child.stderr as Socket);
  }

  /** Stops the server and keeps its data, to test an outage. */
  async stop(signal: 'SIGTERM' | 'SIGKILL' = 'SIGTERM'): Promise<void> {
    const running = this.#running;
    this.#running = undefined;
    running?.child.ref();
    running?.child.kill(signal);
    await running?.exited;
  }

  /** Stops the workers of `client`, then the server, and removes its data. */
  async close(): Promise<void> {
    await this.#client?.close();
    await this.stop('SIGKILL');
    this.#discard();
  }

  readonly #discard = (): void => {
    open.delete(this.#discard);
    this.#running?.child.kill('SIGKILL');
    rmSync(this.#folder, { recursive: true, force: true, maxRetries: 3 });
  };
}

export type { TestServer };

/** Those that were not closed. Should this process be killed, they still stop, and only their folders stay. */
const open = new Set<() => void>();
process.once('exit', () => {
  for (const discard of open) discard();
});

function listening(child: ChildProcess, log: Socket): Promise<string> {
  return new Promise((resolve, reject) => {
    const said: string[] = [];
    const lines = createInterface({ input: log }).on('line', (line) => {
      if (!line.includes('"msg":"listening"')) return void said.push(line);
      resolve(JSON.parse(line).url);
      lines.close();
      log.resume().unref();
      (child.stdin as Socket).unref();
      child.unref();
    });
    child.on('close', () => reject(new Error(`the test server did not start:\n${said.join('\n')}`)));
    child.on('error', (cause) => {
      const advice = `install the package ${serverPackage}, or name the program in REKNOCK_BIN`;
      reject(new Error(`cannot run ${child.spawnfile}; ${advice}`, { cause }));
    });
  });
}
