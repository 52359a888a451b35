import { Abort, onAbort, type Signal, sleep, within } from './abort.js';
import type { Api } from './api.js';
import { Attempt, type Shift } from './attempt.js';
import { Bag } from './bag.js';
import { mostItems } from './batcher.js';
import { callers, named } from './caller.js';
import { decode } from './codec.js';
import { invalid } from './errors.js';
import type { ConsumeRequest, Leases } from './generated/types.js';
import type { Handler } from './handling.js';
import { newId } from './id.js';
import { sourcesIn } from './json.js';
import { HeldLeases, type Way } from './leases.js';
import { Link } from './link.js';
import { Log, type Logger } from './log.js';
import { count, type Duration, milliseconds, refuseUnknown } from './options.js';
import { handBack, pollTime } from './poll.js';
import { describe } from './thrown.js';
import { Turns } from './turns.js';
import type { Claimed, Work } from './work.js';

export interface WorkOptions<P = unknown> {
  /** How many handlers run at once. Default: 1. */
  concurrency?: number;
  /** How soon the deliveries of a worker that was killed are given up on. Heartbeats keep it while a handler runs. Default: 10s. */
  lease?: Duration;
  /** How long running handlers may go on once the worker stops. Default: 25s, within the 30s that Kubernetes allows. */
  drain?: Duration;
  /** Stops the worker after so many attempts. */
  limit?: number;
  /** Stops the worker once nothing is running and nothing can be had. */
  untilIdle?: boolean;
  /** Stops the worker, as `stop` does. */
  signal?: AbortSignal;
  /** Is given what a failed attempt has thrown, for an error tracker. The log has no message of yours, which could quote a payload. */
  onError?: (error: unknown, work: Work<P>) => unknown;
}

/** Those that concern one attempt. */
export type WakeOptions<P = unknown> = Pick<WorkOptions<P>, 'lease' | 'drain' | 'signal' | 'onError'>;

/** @internal What a worker takes: the work of a queue, or with a receipt only the lease of one wake-up. */
export type Wanted = Pick<ConsumeRequest, 'queue' | 'receipt'>;

/** @internal What the workers of one client share. */
export interface Host {
  api: Api;
  logger: Logger;
  way: Way;
}

/** How long a worker has to report on the handlers that it has cut off. */
const lastWord = 3000;
/** How often a stop looks whether a handler has begun to wait for it. */
const lookAgain = 100;

/** Where one attempt at a time runs. Its handler has a name of its own, by which a stack trace shows the slot. */
interface Slot {
  worker: Worker;
  shift: Shift;
  /** How many calls of `stop`, of any worker, its handler is waiting for. */
  awaitedStops: number;
}

const slotsByName = new Map<string, Slot>();

function slotOfCaller(): Slot | undefined {
  return slotsByName.get(callers().find((name) => slotsByName.has(name)) ?? '');
}

function resolve(options: WorkOptions) {
  refuseUnknown(options, ['concurrency', 'lease', 'drain', 'limit', 'untilIdle', 'signal', 'onError']);
  return {
    ...options,
    concurrency: count(options.concurrency ?? 1, 1, 'concurrency'),
    limit: count(options.limit ?? Number.MAX_SAFE_INTEGER, 1, 'limit'),
    lease: milliseconds(options.lease ?? '10s', 'lease'),
    drain: milliseconds(options.drain ?? '25s', 'drain'),
  };
}

/** Runs a handler on the deliveries of one queue. It outlasts an absence of the server. */
export class Worker {
  /**
   * Resolves once the worker has stopped. It rejects for what waiting cannot mend, such as a wrong token or
   * an unknown queue. Left unhandled, that ends the process, which is better than one that does no work.
   */
  readonly done: Promise<void>;

  /** @internal How many attempts it has begun. */
  begun = 0;

  readonly #wanted: Wanted;
  readonly #options: ReturnType<typeof resolve>;
  readonly #shift: Shift;
  readonly #turns: Turns;
  readonly #running = new Bag<Slot>();
  /** Those that run, and those whose outcome is on its way. */
  readonly #attempts = new Bag<Promise<void>>();
  readonly #free: Slot[] = [];
  readonly #ended: Promise<unknown>;
  // A stop has three stages: no more polls, no more handlers, no more reports.
  readonly #stopping = new Abort();
  readonly #cutoff = new Abort();
  readonly #closed = new Abort();
  #taking = true;
  #wake = () => {};

  /** @internal */
  constructor({ api, logger, way }: Host, wanted: Wanted, handler: Handler, options: WorkOptions, onEnd: () => void) {
    const { queue } = wanted;
    if (typeof queue !== 'string') throw invalid('queue', 'must be a string');
    if (typeof handler !== 'function') throw invalid('handler', 'must be a function');
    this.#wanted = wanted;
    this.#options = resolve(options);
    const link = new Link(api, new Log(logger, { queue }), this.#closed);
    const leases = new HeldLeases(link, way, this.#options.lease);
    this.#turns = new Turns(link);
    this.#shift = { link, leases, handler, onError: options.onError, cutoff: this.#cutoff };
    onAbort(this.#stopping, () => void this.#drain());
    const unlisten = onAbort(options.signal, () => this.#stopping.abort());
    const run = this.#run().finally(unlisten).finally(onEnd);
    this.#ended = run.catch(() => {});
    this.done = run.then(); // a promise of its own, or the line above would count as handling it
  }

  /** @internal */
  get stopped(): boolean {
    return this.#stopping.aborted;
  }

  /**
   * Takes no more work, lets the running handlers finish for a while, and releases the work of those that do not.
   * It resolves once the worker has stopped, or for a handler once none is left that does not wait for a stop too.
   */
  async stop(): Promise<void> {
    this.#stopping.abort();
    // A handler that has made the call may wait for it in a way that no stack trace shows. It can still be acked at the cutoff.
    const end = slotOfCaller()?.worker === this ? this.#cutoff : this.#closed;
    await Promise.resolve(); // from here on the stack has those who await the call, and not those who have made it
    do {
      const waiter = slotOfCaller();
      if (waiter) return this.#stopFor(waiter);
    } while (await sleep(lookAgain, end));
    if (this.#closed.aborted) await this.#ended;
  }

  /** Lets a handler wait for this worker, but not in a circle, and not until that handler is given up on. */
  async #stopFor(waiter: Slot): Promise<void> {
    const isBusy = () => this.#taking || this.#attempts.size > [...this.#running].filter((slot) => slot.awaitedStops > 0).length;
    waiter.awaitedStops++;
    while (isBusy() && !waiter.worker.#cutoff.aborted && !this.#closed.aborted) await sleep(lookAgain, this.#closed);
    waiter.awaitedStops--;
  }

  async #run(): Promise<void> {
    try {
      await this.#fillSlots();
    } catch (error) {
      if (!this.#wanted.receipt) this.#shift.link.log.write('error', 'the worker is stopping', { error: describe(error) });
      this.#stopping.abort();
      throw error;
    } finally {
      this.#taking = false;
      await Promise.all(this.#attempts);
      for (const { shift } of this.#free) slotsByName.delete(shift.handler.name);
      this.#shift.leases.close();
      this.#closed.abort();
    }
  }

  async #drain(): Promise<void> {
    this.#wake();
    await sleep(this.#options.drain, this.#closed);
    this.#cutoff.abort();
    await sleep(lastWord, this.#closed);
    this.#closed.abort();
  }

  /** Takes as many leases as there is room for. */
  async #fillSlots(): Promise<void> {
    const { limit, untilIdle } = this.#options;
    while (this.begun < limit && !this.#stopping.aborted) {
      const freed = new Promise<void>((wake) => {
        this.#wake = wake;
      });
      const [room, wasBusy] = [this.#room(), this.#attempts.size > 0];
      const claims = room > 0 ? await this.#take(room) : [];
      const attempts = this.#start(claims);
      const idle = untilIdle && claims.length === 0;
      if (idle && !wasBusy) return;
      if (idle || room === 0) await freed;
      await new Promise(process.nextTick); // so that the slots which come free together are filled by one poll
      for (const attempt of attempts) attempt.setTimers();
    }
  }

  /**
   * A quick handler's slot goes to the next while its ack is on its way, so the worker may hold twice as many leases as it has slots.
   * A failure keeps its slot until it is recorded: the server must hear of a 429 before it hands out more.
   */
  #room(): number {
    const { concurrency, limit } = this.#options;
    return Math.min(concurrency - this.#running.size, 2 * concurrency - this.#attempts.size, limit - this.begun, mostItems);
  }

  #start(claims: Claimed[]): Attempt[] {
    this.#turns.resume();
    this.begun += claims.length;
    return claims.map((claimed) => {
      const slot = this.#free.pop() ?? this.#newSlot();
      const attempt = new Attempt(slot.shift, claimed);
      this.#occupy(slot, attempt);
      return attempt;
    });
  }

  #occupy(slot: Slot, attempt: Attempt): void {
    const running = this.#running.add(slot);
    const vacate = () => {
      if (this.#running.delete(running)) this.#free.push(slot);
      this.#wake();
    };
    const ending = this.#attempts.add(
      attempt.run(this.#turns.next(), vacate).then(() => {
        this.#attempts.delete(ending);
        vacate();
      }),
    );
  }

  #newSlot(): Slot {
    const slot = { worker: this, shift: { ...this.#shift, handler: named(this.#shift.handler) }, awaitedStops: 0 };
    slotsByName.set(slot.shift.handler.name, slot);
    return slot;
  }

  /** Polls until an answer is the worker's own, and not one that its keeper has seized during a block of the event loop. */
  async #take(max: number): Promise<Claimed[]> {
    const { link, leases } = this.#shift;
    while (!this.#stopping.aborted) {
      const request = { ...this.#wanted, max, lease: this.#options.lease, requestId: newId() };
      const ticket = leases.beginPoll(request);
      const claims = await this.#poll(request);
      if (leases.endPoll(ticket, claims ?? []) && claims) return claims;
      await within(1000, undefined, (signal) => handBack(link.api, request, signal)).catch(() => {}); // failing that, the leases run out
    }
    return [];
  }

  /**
   * Resolves to undefined if a stop has called it off. Its id stays the same
   * through an outage, so that leases whose answer was lost are found again.
   */
  async #poll(request: ConsumeRequest): Promise<Claimed[] | undefined> {
    const signal = this.#stopping;
    try {
      return await this.#shift.link.persist(signal, () => this.#consume(request, this.#options.untilIdle ? 0 : pollTime, signal));
    } catch (error) {
      if (!signal.aborted) throw error;
      return undefined;
    }
  }

  async #consume(request: ConsumeRequest, wait: number, signal: Signal): Promise<Claimed[]> {
    const { text, json } = await this.#shift.link.api.answer(
      'queue/consume',
      { ...request, wait },
      { repeatable: true, wait, signal },
    );
    const { items, now } = decode('Leases', json) as Leases;
    const offset = performance.now() - Number(now);
    let payloads: string[] | undefined;
    const rawPayload = (i: number) => {
      payloads ??= sourcesIn(text, 'payload', 3); // {"items":[{
      return payloads[i] as string;
    };
    return items.map((lease, i) => ({ lease, rawPayload: () => rawPayload(i), local: (time) => time.getTime() + offset }));
  }
}
