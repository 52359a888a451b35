import { AsyncResource } from 'node:async_hooks';
import { Abort, after, onAbort, type Signal } from './abort.js';
import { ReknockError } from './errors.js';

/** How many requests may be out before further calls gather for the next. */
const lanes = 2;
/** How long one request may take up its lane, so that a dead connection holds nobody else. */
const patience = 1000;

export const mostItems = 1000;
/** Within what nginx takes by default. */
const mostBytes = 1_000_000;

interface Call<Result> {
  item: string;
  signal: Signal;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

type Send<Result> = (items: string[], signal: Signal) => Promise<Result[]>;

/** Sends the items of concurrent calls together. It sets no timer: an item goes in its own tick unless all lanes are taken. */
export class Folder<Result> {
  readonly #send: Send<Result>;
  // Outside any caller's async context, or instrumentation would put all events of a batch into that one's trace.
  readonly #launch = AsyncResource.bind(() => this.#fillLanes());
  readonly #waiting: Call<Result>[] = [];
  #out = 0;

  constructor(send: Send<Result>) {
    this.#send = send;
  }

  /** Makes one try. To retry is the caller's business, since each has a deadline of its own. */
  add(item: string, signal: Abort): Promise<Result> {
    return new Promise<Result>((resolve, reject) => {
      onAbort(signal, () => reject(signal.reason)); // the signal is the call's own, and goes with it
      // Behind all microtasks. As one of them it would spend both lanes on the first few of a poll's acks.
      if (this.#waiting.push({ item, signal, resolve, reject }) === 1) process.nextTick(this.#launch);
    });
  }

  #fillLanes(): void {
    while (this.#out < lanes && this.#waiting.length > 0) {
      const batch = this.#take().filter((call) => !call.signal.aborted);
      if (batch.length > 0) void this.#occupyLane(batch);
    }
  }

  #take(): Call<Result>[] {
    let size = 0;
    const end = this.#waiting.findIndex(({ item }, i) => {
      size += Buffer.byteLength(item) + 1;
      return i === mostItems || (i > 0 && size > mostBytes);
    });
    return this.#waiting.splice(0, end < 0 ? this.#waiting.length : end);
  }

  async #occupyLane(batch: Call<Result>[]): Promise<void> {
    this.#out++;
    await new Promise<void>((free) => void this.#carry(batch).then(after(patience, free)).then(free));
    this.#out--;
    this.#launch();
  }

  /** Sends a batch for as long as anyone waits for it. */
  async #carry(batch: Call<Result>[]): Promise<void> {
    const request = new Abort();
    let left = batch.length;
    const listeners = batch.map((call) => onAbort(call.signal, () => --left === 0 && request.abort()));
    try {
      const items = batch.map((call) => call.item);
      for (const [i, result] of (await this.#send(items, request)).entries()) batch[i]?.resolve(result);
    } catch (error) {
      if (batch.length > 1 && blamesTheBody(error)) {
        await this.#carry(batch.slice(0, batch.length >> 1));
        await this.#carry(batch.slice(batch.length >> 1));
      } else {
        for (const call of batch) call.reject(error);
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
