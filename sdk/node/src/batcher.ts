import { Abort, after, onAbort, type Signal } from './abort.js';
import type { Entry } from './bag.js';
import { Deadlines } from './deadlines.js';
import { ReknockError } from './errors.js';
import { Lines, type Place, takeBehind } from './order.js';
import type { Runtime } from './runtime.js';

/** How many requests may be under way before further calls gather for the next. */
const mostRequests = 2;
/** How long one request counts among them, so that a dead connection holds up no other call. */
const patience = 1000;

export const mostItems = 1000;
/** Within what nginx takes by default. */
const mostBytes = 1_000_000;

/** It is a class for the collector's sake. V8 would learn that such an object literal lives long, and keep each far longer still. */
class Call<Result> {
  /** How many may share its request. */
  most = mostItems;
  /** The one that it is in. That goes on for as long as anyone waits for it. */
  request?: { signal: Abort; callers: number };
  entry?: Entry<Call<Result>>;
  unlisten?: () => void;

  /** The deadline is by `performance.now`. */
  constructor(
    readonly item: string,
    readonly deadline: number,
    readonly place: Place<Call<Result>> | undefined,
    readonly resolve: (result: Result) => void,
    readonly reject: (error: unknown) => void,
  ) {}
}

export interface Sender<Result> {
  /** An error among the results is the refusal of that one item. */
  send(items: string[], signal: Signal): Promise<(Result | Error)[]>;
  timeout: number;
  timedOut(): Error;
}

/** Sends the items of concurrent calls together. It waits for no batch to form: an item goes before the event loop goes round, if a request may be sent. */
export class Batcher<Result> {
  readonly #sender: Sender<Result>;
  readonly #runtime: Runtime;
  readonly #launchSoon: () => void;
  readonly #open: Deadlines<Call<Result>>;
  readonly #waiting: Call<Result>[] = [];
  readonly #lines = new Lines<Call<Result>>();
  #out = 0;

  constructor(runtime: Runtime, sender: Sender<Result>) {
    this.#sender = sender;
    this.#runtime = runtime;
    this.#launchSoon = runtime.deferred(() => this.#sendWaiting());
    this.#open = new Deadlines(sender.timeout, (call) => this.#fail(call, sender.timedOut()));
  }

  /** Makes one try. To retry is the caller's business, since each has a deadline of its own. */
  add(item: string, deadline: number, signal?: Signal, place?: Place<Call<Result>>): Promise<Result> {
    return new Promise<Result>((resolve, reject) => {
      const call = new Call(item, deadline, place, resolve, reject);
      this.#open.add(call);
      if (signal) call.unlisten = onAbort(signal, () => this.#fail(call, signal.reason));
      this.#offer(call);
    });
  }

  /** Gives `tries` a place behind the earlier calls with that key, for as long as it runs. */
  async inLine(
    key: string,
    tries: (add: (item: string, deadline: number) => Promise<Result>) => Promise<Result>,
  ): Promise<Result> {
    const place = this.#lines.join(key);
    try {
      return await tries((item, deadline) => this.add(item, deadline, undefined, place));
    } finally {
      const next = this.#lines.leave(place);
      if (next) this.#offer(next);
    }
  }

  #offer(call: Call<Result>): void {
    if (call.place?.ahead) call.place.held = call;
    else if (this.#waiting.push(call) === 1) this.#launchSoon();
  }

  #sendWaiting(): void {
    while (this.#out < mostRequests && this.#waiting.length > 0) {
      const batch = this.#take().filter((call) => this.#open.has(call));
      if (batch.length > 0) void this.#sendCounted(batch);
    }
  }

  /** Takes calls off the front, each with those that are held behind it, for as long as they fit into one request. */
  #take(): Call<Result>[] {
    const batch: Call<Result>[] = [];
    let [size, most] = [0, mostItems];
    const fits = (call: Call<Result> | undefined): call is Call<Result> => {
      if (!call) return false;
      size += this.#runtime.byteLength(call.item) + 1;
      most = Math.min(most, call.most);
      return batch.length === 0 || (batch.length < most && size <= mostBytes);
    };
    let taken = 0;
    for (; fits(this.#waiting[taken]); taken++) {
      let call = this.#waiting[taken];
      while (call) {
        batch.push(call);
        call = call.place && fits(call.place.behind?.held) ? takeBehind(call.place) : undefined;
      }
    }
    this.#waiting.splice(0, taken);
    return batch;
  }

  async #sendCounted(batch: Call<Result>[]): Promise<void> {
    this.#out++;
    await new Promise<void>((free) => void this.#sendBatch(batch).then(after(patience, free)).then(free));
    this.#out--;
    if (this.#waiting.length > 0) this.#launchSoon();
  }

  async #sendBatch(batch: Call<Result>[]): Promise<void> {
    const request = { signal: new Abort(), callers: batch.length };
    for (const call of batch) call.request = request;
    try {
      const items = batch.map((call) => call.item);
      const results = await this.#sender.send(items, request.signal);
      for (const [i, call] of batch.entries()) this.#answer(call, results[i] as Result | Error);
    } catch (error) {
      for (const call of batch) {
        call.request = undefined;
        call.most = Math.ceil(batch.length / 2); // in halves, until the item at fault is alone
        if (batch.length > 1 && blamesTheBody(error)) this.#offer(call);
        else this.#fail(call, error);
      }
    }
  }

  #answer(call: Call<Result>, result: Result | Error): void {
    call.request = undefined;
    if (result instanceof Error) this.#fail(call, result);
    else if (this.#close(call)) call.resolve(result);
  }

  #fail(call: Call<Result>, error: unknown): void {
    if (!this.#close(call)) return;
    call.reject(error);
    if (call.request && --call.request.callers === 0) call.request.signal.abort();
  }

  #close(call: Call<Result>): boolean {
    call.unlisten?.();
    return this.#open.delete(call);
  }
}

/** Whether one item may have brought a refusal on all, or a proxy's limit has. */
export function blamesTheBody(error: unknown): boolean {
  return error instanceof ReknockError && (error.status === 400 || error.status === 413);
}
