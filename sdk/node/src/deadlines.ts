import { afterHearing } from './abort.js';
import { Bag, type Entry } from './bag.js';

/** The least time between two passes over all calls. */
const shortestGap = 10;

/** Gives up on calls at their deadlines, with one timer for them all. A timer for each would cost more than the rest of a publish. */
export class Deadlines<Call extends { deadline: number; entry?: Entry<Call> }> {
  readonly #open = new Bag<Call>();
  #due = Number.POSITIVE_INFINITY;
  #cancel?: () => void;

  /** `expire` must delete the call. */
  constructor(
    private readonly timeout: number,
    private readonly expire: (call: Call) => void,
  ) {}

  add(call: Call): void {
    call.entry = this.#open.add(call);
    if (call.deadline < this.#due) this.#setTimer(call.deadline);
  }

  has(call: Call): boolean {
    return this.#open.has(call.entry);
  }

  /** Reports whether the call was still open. */
  delete(call: Call): boolean {
    const wasOpen = this.#open.delete(call.entry);
    if (this.#open.size === 0) this.#setTimer(Number.POSITIVE_INFINITY);
    return wasOpen;
  }

  #setTimer(due: number): void {
    this.#cancel?.();
    this.#due = due;
    this.#cancel = Number.isFinite(due) ? afterHearing(due - performance.now(), this.timeout, () => this.#pass()) : undefined;
  }

  #pass(): void {
    const now = performance.now();
    let next = Number.POSITIVE_INFINITY;
    for (const call of this.#open) {
      if (call.deadline <= now) this.expire(call);
      else next = Math.min(next, call.deadline);
    }
    this.#setTimer(Math.max(next, now + shortestGap));
  }
}
