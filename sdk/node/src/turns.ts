import { setImmediate } from 'node:timers/promises';
import { blockedFor } from './abort.js';
import type { Link } from './link.js';

const longestTurns = 10;

/**
 * Has the handlers of a worker start in order, and lets the event loop go round when their turns get long. After
 * a handler that has blocked it, the next also waits for that one's outcome to be sent, which takes several rounds.
 */
export class Turns {
  #last = Promise.resolve();
  #since = 0;

  constructor(private readonly link: Link) {}

  /** Notes that the event loop has just gone round, as it has for the answer to a poll. */
  resume(): void {
    this.#since = performance.now();
  }

  next(): Promise<void> {
    this.#last = this.#last.then(async () => {
      const taken = performance.now() - this.#since;
      if (taken < longestTurns) return;
      await setImmediate();
      if (taken > blockedFor) await this.link.reported(1000);
      this.resume();
    });
    return this.#last;
  }
}
