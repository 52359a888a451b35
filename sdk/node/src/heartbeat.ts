import { after, within } from './abort.js';
import { codeOf } from './errors.js';
import type { Link } from './link.js';
import { saysDown } from './retry.js';

/** Keeps a lease until it is stopped. A quick handler costs it only a timer. Times are those of `performance.now`. */
export class Heartbeat {
  #until: number;
  #cancel: () => void;
  #stopped = false;

  constructor(
    private readonly link: Link,
    private readonly extend: { receipt: string; lease: number },
    until: number,
    private readonly onLost: () => void,
  ) {
    this.#until = until;
    this.#cancel = after(Math.min(until - performance.now(), extend.lease) / 3, () => void this.#beat());
  }

  stop(): void {
    this.#stopped = true;
    this.#cancel();
  }

  /**
   * A lease that runs out in silence is lost: the server may be there for others, and have given the
   * work away. One that is known to be down will grant a grace when it is back.
   */
  async #beat(): Promise<void> {
    const { lease } = this.extend;
    const sent = performance.now();
    // Past its end, the event loop has been blocked. The server may not have noticed yet.
    const patience = sent < this.#until ? Math.min(this.#until - sent, lease / 3) : lease / 10;
    let pause = lease / 3;
    let lost = false;
    try {
      await within(patience, this.link.closed, (signal) => this.link.api.settle({ op: 'extend', ...this.extend }, signal, 0));
      this.#until = sent + lease;
    } catch (error) {
      if (saysDown(error)) this.#until = sent + lease;
      pause = Math.min(lease / 20, 1000);
      lost = codeOf(error) === 'stale_receipt' || performance.now() + pause >= this.#until;
    }
    if (this.#stopped) return;
    if (lost) this.onLost();
    else this.#cancel = after(pause, () => void this.#beat());
  }
}
