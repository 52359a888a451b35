import { Abort, after, within } from './abort.js';
import type { Api } from './api.js';
import type { ConsumeRequest } from './generated/types.js';
import { type Beat, Heartbeat, type News, type Pulse, type Sender, sendBeat } from './heartbeat.js';
import { handBack } from './poll.js';
import type { SharedTickets } from './tickets.js';

/** What a worker tells its keeper. */
export type Order =
  /** Of each lease: the milliseconds that were left at a time by `sharedClock`, since a thread may take a second to start. */
  | { kind: 'keep'; at: number; receipts: string[]; left: number[]; tickets: number[] }
  | { kind: 'drop'; receipts: string[] }
  | { kind: 'progress'; receipt: string; progress: string }
  | { kind: 'poll'; request: ConsumeRequest; ticket: number }
  | { kind: 'relayed'; receipt: string; pulse: Pulse }
  | { kind: 'pong' };

/** What a keeper tells its worker. */
export type Notice = { kind: News; receipt: string } | { kind: 'relay'; beat: Beat } | { kind: 'ping' };

/** Milliseconds, the same in all threads. */
export const sharedClock = () => Number(process.hrtime.bigint()) / 1e6;

interface Kept {
  heartbeat: Heartbeat;
  ticket: number;
  onRelayed?: (pulse: Pulse) => void;
}

/**
 * Keeps the leases of one worker. It runs on a thread of its own where it can, so that a handler may block
 * the event loop. It pings the worker to find that out, and then hands back what that has not started.
 */
export class Keeper {
  readonly #kept = new Map<string, Kept>();
  readonly #closed = new Abort();
  readonly #sender: Sender;
  #poll?: Order & { kind: 'poll' };
  #lastStart = 0;
  #unwatch?: () => void;
  #pinged = false;

  constructor(
    private readonly api: Api,
    private readonly lease: number,
    private readonly tickets: SharedTickets,
    private readonly tell: (notice: Notice) => void,
  ) {
    // The way to the server may depend on what only the main thread has, such as a patched dns.lookup. So the two take turns after a failure.
    this.#sender = { lease, send: (beat, failures) => (failures % 2 ? this.#relay(beat) : sendBeat(api, beat, this.#closed)) };
  }

  take(order: Order): void {
    switch (order.kind) {
      case 'keep': {
        const late = Math.max(sharedClock() - order.at, 0);
        for (const [i, receipt] of order.receipts.entries())
          this.#keep(receipt, (order.left[i] as number) - late, order.tickets[i] as number);
        break;
      }
      case 'drop':
        for (const receipt of order.receipts) this.#drop(receipt);
        break;
      case 'progress':
        this.#kept.get(order.receipt)?.heartbeat.report(order.progress);
        break;
      case 'poll':
        this.#poll = order;
        if (!this.#unwatch) this.#watchSoon();
        break;
      case 'relayed':
        this.#kept.get(order.receipt)?.onRelayed?.(order.pulse);
        break;
      case 'pong':
        this.#pinged = false;
    }
  }

  close(): void {
    for (const receipt of this.#kept.keys()) this.#drop(receipt);
    this.#unwatch?.();
    this.#closed.abort();
  }

  #keep(receipt: string, left: number, ticket: number): void {
    const heartbeat = new Heartbeat(this.#sender, receipt, left, (kind) => this.tell({ kind, receipt }));
    this.#kept.set(receipt, { heartbeat, ticket });
    this.#lastStart = ticket;
  }

  #drop(receipt: string): void {
    const kept = this.#kept.get(receipt);
    kept?.heartbeat.stop();
    kept?.onRelayed?.('unheard');
    this.#kept.delete(receipt);
  }

  /** Has the worker send a beat. One that is blocked does not, and must not use up the lease with that. */
  #relay(beat: Beat): Promise<Pulse> {
    return new Promise((resolve) => {
      const cancel = after(beat.patience / 2, () => resolve('unheard'));
      (this.#kept.get(beat.receipt) as Kept).onRelayed = (pulse) => {
        cancel();
        resolve(pulse);
      };
      this.tell({ kind: 'relay', beat });
    });
  }

  /** Two looks find a block out, and so half of a lease is left for handing it back. */
  #watchSoon(): void {
    this.#unwatch = after(this.lease / 4, () => {
      this.#watchSoon();
      if (this.#pinged) return this.#handBack();
      this.#pinged = true;
      this.tell({ kind: 'ping' });
    });
  }

  #handBack(): void {
    const orRunOut = (call: (signal: Abort) => Promise<unknown>) => within(this.lease, this.#closed, call).catch(() => {});
    const poll = this.#poll;
    if (poll && this.tickets.polls.seize(poll.ticket) <= poll.ticket)
      void orRunOut((signal) => handBack(this.api, poll.request, signal));
    const first = this.tickets.starts.seize(this.#lastStart);
    for (const [receipt, { ticket }] of this.#kept) {
      if (ticket < first) continue;
      this.#drop(receipt);
      void orRunOut((signal) => this.api.settle({ op: 'release', receipt }, signal));
    }
  }
}
