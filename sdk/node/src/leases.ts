import type { AgentOptions } from 'node:https';
import { MessageChannel, receiveMessageOnPort } from 'node:worker_threads';
import type { Connection } from './connection.js';
import type { ConsumeRequest } from './generated/types.js';
import { type Beat, type News, sendBeat } from './heartbeat.js';
import { Keeper, type Notice, type Order, sharedClock } from './keeper.js';
import type { Link } from './link.js';
import { hire } from './thread-owner.js';
import { describe } from './thrown.js';
import { Tickets } from './tickets.js';
import type { Claimed } from './work.js';

/** How another thread reaches the server. It cannot if there are no options from which to make the client's agent. */
export interface Way {
  connection: Connection;
  agent?: AgentOptions;
}

/** Those that have been warned of. A wake-up makes a worker, and each would warn again. */
const threadless = new WeakSet<Way>();

interface Held {
  ticket: number;
  watcher?: (news: News) => void;
  /** How many of its beats have got through only from this thread. */
  relayed: number;
}

/** A keeper, on whichever thread. `listen` takes in what that has said, without waiting for the event loop. */
type Contact = Pick<Keeper, 'take' | 'close'> & { listen?(): void };

type Keep = Order & { kind: 'keep' };

/** A few long lists reach another thread sooner than many short ones. */
const orderToKeep = (): Keep => ({ kind: 'keep', at: sharedClock(), receipts: [], left: [], tickets: [] });

function addTo(order: Keep, receipt: string, left: number, ticket: number): void {
  order.receipts.push(receipt);
  order.left.push(left);
  order.tickets.push(ticket);
}

/** A worker's side of its keeper. */
export class HeldLeases {
  readonly #tickets = { polls: new Tickets(), starts: new Tickets() };
  readonly #held = new Map<string, Held>();
  #dropped: string[] = [];
  #keeper: Contact;

  constructor(
    private readonly link: Link,
    private readonly way: Way,
    private readonly lease: number,
  ) {
    try {
      this.#keeper = this.#onThread();
    } catch (error) {
      this.#keeper = this.#here(error);
    }
  }

  /** Returns the poll's ticket. */
  beginPoll(request: ConsumeRequest): number {
    const ticket = this.#tickets.polls.issue();
    this.#keeper.take({ kind: 'poll', request, ticket });
    return ticket;
  }

  /** Has the poll's leases kept until they are dropped, and reports whether they are the worker's. */
  endPoll(ticket: number, claims: Claimed[]): boolean {
    if (!this.#tickets.polls.use(ticket)) return false;
    const now = performance.now();
    const order = orderToKeep();
    for (const { lease, local } of claims) {
      const ticket = this.#tickets.starts.issue();
      this.#held.set(lease.receipt, { ticket, relayed: 0 });
      addTo(order, lease.receipt, local(lease.leaseUntil) - now, ticket);
    }
    if (claims.length > 0) this.#keeper.take(order);
    return true;
  }

  /** Reports whether a lease is still the worker's. It must be called for each, in the order of their polls. */
  start(receipt: string): boolean {
    return this.#tickets.starts.use((this.#held.get(receipt) as Held).ticket);
  }

  /** Returns what undoes it. */
  watch(receipt: string, watcher: (news: News) => void): () => void {
    const held = this.#held.get(receipt) as Held;
    held.watcher = watcher;
    return () => {
      held.watcher = undefined;
    };
  }

  /** This is also where a handler that never yields hears of a cancel. */
  report(receipt: string, progress: string): void {
    this.#keeper.take({ kind: 'progress', receipt, progress });
    this.#keeper.listen?.();
  }

  /** Acks are answered in batches, so one message serves for many. */
  drop(receipt: string): void {
    this.#held.delete(receipt);
    if (this.#dropped.push(receipt) === 1)
      process.nextTick(() => this.#keeper.take({ kind: 'drop', receipts: this.#dropped.splice(0) }));
  }

  close(): void {
    this.#keeper.close();
  }

  #hear(notice: Notice): void {
    // The answer to a ping must show that the event loop turns.
    if (notice.kind === 'ping') setImmediate(() => this.#keeper.take({ kind: 'pong' }));
    else if (notice.kind === 'relay') void this.#relay(notice.beat);
    else this.#held.get(notice.receipt)?.watcher?.(notice.kind);
  }

  async #relay(beat: Beat): Promise<void> {
    const held = this.#held.get(beat.receipt);
    if (!held) return;
    const pulse = await sendBeat(this.link.api, beat, this.link.closed);
    this.#keeper.take({ kind: 'relayed', receipt: beat.receipt, pulse });
    // Once or twice, it may have been the server that has come back.
    if (pulse === 'kept' && ++held.relayed === 3) this.#warn('their thread cannot reach the server');
  }

  #onThread(): Contact {
    const { connection, agent } = this.way;
    if (!agent) throw new Error('the agent has a class or a function of its own, which no other thread can use');
    const { port1: port, port2 } = new MessageChannel();
    const cells = { polls: this.#tickets.polls.cell, starts: this.#tickets.starts.cell };
    const dismiss = hire({ port: port2, connection, agent, lease: this.lease, cells }, (error) => {
      this.#keeper = this.#here(error);
    });
    port.on('message', (notice: Notice) => this.#hear(notice)).unref();
    return {
      take: (order: Order) => port.postMessage(order),
      listen: () => {
        for (let got = receiveMessageOnPort(port); got; got = receiveMessageOnPort(port)) this.#hear(got.message);
      },
      close() {
        port.close();
        dismiss();
      },
    };
  }

  #here(cause: unknown): Keeper {
    this.#warn(describe(cause));
    const keeper = new Keeper(this.link.api, this.lease, this.#tickets, (notice) => this.#hear(notice));
    // Nobody knows when a thread that has failed last extended them, so their first beat is soon.
    const order = orderToKeep();
    for (const [receipt, { ticket }] of this.#held) addTo(order, receipt, this.lease / 3, ticket);
    keeper.take(order);
    return keeper;
  }

  #warn(cause: string): void {
    if (!threadless.has(this.way))
      this.link.log.write('warn', 'heartbeats share the event loop, so a handler that blocks it may lose its lease', { cause });
    threadless.add(this.way);
  }
}
