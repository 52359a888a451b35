import type { Agent } from 'node:http';
import { Api } from './api.js';
import { Client } from './client.js';
import { type ConnectionOptions, connectionOf, connectionOptions } from './connection.js';
import type { Contract } from './contract.js';
import { invalid } from './errors.js';
import type { Handler } from './handling.js';
import type { Logger } from './log.js';
import { refuseUnknown } from './options.js';
import { NodeRuntime, newAgent, optionsOf } from './runtime-node.js';
import { Aborted } from './settlement.js';
import { type TypedClient, typedClient } from './typed-client.js';
import { type TypedWork, typedWork } from './typed-work.js';
import { receiptIn, type WakeUp } from './wake.js';
import { type Host, type WakeOptions, type Wanted, Worker, type WorkOptions } from './worker.js';

export interface ReknockOptions extends ConnectionOptions {
  /** For a proxy, or an authority of your own. */
  agent?: Agent;
  /** Where workers tell of trouble. Default: `console`. */
  logger?: Logger;
}

/** A client that publishes and works only as a contract allows. */
export type Typed<C extends Contract> = TypedClient<C> & TypedWork<C>;

/** A client of one Reknock server. Make one, and share it: its concurrent calls travel together. */
export class Reknock extends Client {
  readonly #host: Host;
  readonly #workers = new Set<Worker>();

  constructor(options: ReknockOptions = {}) {
    const host = hostOf(options);
    super(host.api);
    this.#host = host;
  }

  /** Returns this client with the types of a contract, whose schemas it also holds payloads against. */
  typed<C extends Contract>(contract: C): Typed<C> {
    return { ...typedClient(this, contract), ...typedWork(this, contract) };
  }

  /** Starts a worker, which runs `handler` on the deliveries of a queue until it is stopped. */
  work<P = unknown>(queue: string, handler: Handler<P>, options: WorkOptions<P> = {}): Worker {
    return this.#start({ queue }, handler as Handler, options as WorkOptions);
  }

  /**
   * Runs `handler` on the delivery that a wake-up announces, as a worker would: with heartbeats, and an ack or a nack
   * at the end. Resolves to whether the handler ran, which for a late or a duplicate wake-up it does not.
   *
   * Unless it rejects, acknowledge the broker's message, also if the handler has failed: retries are Reknock's.
   */
  async wake<P = unknown>(queue: string, message: WakeUp, handler: Handler<P>, options: WakeOptions<P> = {}): Promise<boolean> {
    refuseUnknown(options, ['lease', 'drain', 'signal', 'onError']);
    const once = { ...(options as WakeOptions), limit: 1, untilIdle: true };
    const worker = this.#start({ queue, receipt: receiptIn(message) }, handler as Handler, once);
    await worker.done;
    if (worker.begun === 0 && worker.stopped) throw new Aborted('shutdown');
    return worker.begun > 0;
  }

  #start(wanted: Wanted, handler: Handler, options: WorkOptions): Worker {
    const worker: Worker = new Worker(this.#host, wanted, handler, options, () => this.#workers.delete(worker));
    this.#workers.add(worker);
    return worker;
  }

  /** Stops all workers of this client, and resolves as their `stop` does. Nothing else of it keeps a process alive. */
  async close(): Promise<void> {
    await Promise.all([...this.#workers].map((worker) => worker.stop()));
  }
}

function hostOf(options: ReknockOptions): Host {
  refuseUnknown(options, [...connectionOptions, 'agent', 'logger']);
  const connection = connectionOf(options);
  const logger = options.logger ?? console;
  if (!logger.warn || !logger.error) throw invalid('logger', 'must have the methods warn and error');
  const agent = options.agent ?? newAgent(new URL(connection.url));
  return { api: new Api(connection, new NodeRuntime(agent)), logger, way: { connection, agent: optionsOf(agent) } };
}
