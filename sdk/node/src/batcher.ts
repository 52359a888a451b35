import { Abort, after, onAbort, type Signal } from './abort.js';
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

interface Call<Result> {
  item: string;
  signal: Signal;
  place?: Place<Call<Result>>;
  /** How many may share its request. */
  most: number;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

export type Add<Result> = (item: string, signal: Abort) => Promise<Result>;
type Send<Result> = (items: string[], signal: Signal) => Promise<Result[]>;

/** Sends the items of concurrent calls together. It sets no timer: an item goes in its own tick if a request may be sent. */
export class Batcher<Result> {
  readonly #send: Send<Result>;
  readonly #runtime: Runtime;
  readonly #launchSoon: () => void;
  readonly #waiting: Call<Result>[] = [];
  readonly #lines = new Lines<Call<Result>>();
  #out = 0;

  constructor(runtime: Runtime, send: Send<Result>) {
    this.#send = send;
    this.#runtime = runtime;
    this.#launchSoon = runtime.deferred(() => this.#sendWaiting());
  }

  /** Makes one try. To retry is the caller's business, since each has a deadline of its own. */
  readonly add = (item: string, signal: Abort, place?: Place<Call<Result>>): Promise<Result> => {
    return new Promise<Result>((resolve, reject) => {
      onAbort(signal, () => reject(signal.reason)); // the signal is the call's own, and goes with it
      this.#offer({ item, signal, place, most: mostItems, resolve, reject });
    });
  };

  /** Gives `tries` a place behind the earlier calls with that key, for as long as it runs. */
  async inLine(key: string, tries: (add: Add<Result>) => Promise<Result>): Promise<Result> {
    const place = this.#lines.join(key);
    try {
      return await tries((item, signal) => this.add(item, signal, place));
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
      const batch = this.#take().filter((call) => !call.signal.aborted);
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

  /** Sends a batch for as long as anyone waits for it. */
  async #sendBatch(batch: Call<Result>[]): Promise<void> {
    const request = new Abort();
    let left = batch.length;
    const listeners = batch.map((call) => onAbort(call.signal, () => --left === 0 && request.abort()));
    try {
      const items = batch.map((call) => call.item);
      for (const [i, result] of (await this.#send(items, request)).entries()) batch[i]?.resolve(result);
    } catch (error) {
      for (const call of batch) {
        // In halves, until the item at fault is alone.
        if (batch.length > 1 && blamesTheBody(error)) this.#offer({ ...call, most: Math.ceil(batch.length / 2) });
        else call.reject(error);
      }
    } finally {
      for (const unlisten of listeners) unlisten();
    }
  }
}

/** Whether one item may have brought a refusal on all, or a proxy's limit has. */
export function blamesTheBody(error: unknown): boolean {
  return error instanceof ReknockError && (error.status === 400 || error.status === 413);
}
