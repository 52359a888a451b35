import { after, type Signal, within } from './abort.js';
import type { Api } from './api.js';
import { codeOf, mayBlameContent } from './errors.js';
import { asJson } from './json.js';
import { saysDown } from './retry.js';

/** What a heartbeat can find out. */
export type News = 'lease_lost' | 'cancelled';

export interface Beat {
  receipt: string;
  lease: number;
  /** JSON text. */
  progress?: string;
  /** How many milliseconds to wait for the answer. */
  patience: number;
}

/** `down` if the server is known to be, and `unheard` for any other failure. */
export type Pulse = News | 'kept' | 'down' | 'unheard';

/** Never rejects. */
export async function sendBeat(api: Api, { receipt, lease, progress, patience }: Beat, closed: Signal): Promise<Pulse> {
  const extend = (signal: Signal, sent?: string): Promise<Pulse> =>
    api.settle({ op: 'extend', receipt, lease, progress: sent && asJson(sent) }, signal, 0).then(
      ({ cancelRequested }) => (cancelRequested ? 'cancelled' : 'kept'),
      (error: unknown) => {
        if (sent && mayBlameContent(error)) return extend(signal); // progress must not cost the lease
        if (codeOf(error) === 'stale_receipt') return 'lease_lost';
        return saysDown(error) ? 'down' : 'unheard';
      },
    );
  return await within(patience, closed, (signal) => extend(signal, progress));
}

/** What the heartbeats of one worker share. */
export interface Sender {
  lease: number;
  /** `failures` is how many beats of the lease have failed in a row. */
  send(beat: Beat, failures: number): Promise<Pulse>;
}

/** How long new progress waits for a heartbeat, and so bounds how many it causes. */
const progressGap = 500;

/** Keeps a lease until it is stopped. A quick handler costs it only a timer. Times are those of `performance.now`. */
export class Heartbeat {
  #until: number;
  #cancel = () => {};
  /** Of the next beat. It is 0 during one, and once there is none. */
  #due = 0;
  #progress?: string;
  #failures = 0;
  #stopped = false;

  constructor(
    private readonly sender: Sender,
    private readonly receipt: string,
    left: number,
    private readonly tell: (news: News) => void,
  ) {
    this.#until = performance.now() + left;
    this.#beatIn(Math.min(left, sender.lease) / 3);
  }

  stop(): void {
    this.#stopped = true;
    this.#cancel();
  }

  report(progress: string): void {
    if (progress !== this.#progress && this.#due > performance.now() + progressGap) this.#beatIn(progressGap);
    this.#progress = progress;
  }

  #beatIn(pause: number): void {
    this.#cancel();
    this.#due = performance.now() + pause;
    this.#cancel = after(pause, () => void this.#beat());
  }

  async #beat(): Promise<void> {
    const progress = this.#progress;
    this.#due = 0;
    const { pause, news } = await this.#extend(progress);
    if (this.#stopped) return;
    if (news !== 'lease_lost') this.#beatIn(progress === this.#progress ? pause : Math.min(pause, progressGap));
    if (news) this.tell(news);
  }

  /**
   * A lease that runs out in silence is lost: the server may be there for others, and have given the
   * work away. One that is known to be down will grant a grace when it is back.
   */
  async #extend(progress?: string): Promise<{ pause: number; news?: News }> {
    const { lease } = this.sender;
    const sent = performance.now();
    // Past its end, the process has been frozen. The server may not have noticed yet.
    const patience = sent < this.#until ? Math.min(this.#until - sent, lease / 3) : lease / 10;
    const pulse = await this.sender.send({ receipt: this.receipt, lease, progress, patience }, this.#failures);
    if (pulse !== 'unheard') this.#until = sent + lease;
    if (pulse !== 'unheard' && pulse !== 'down') {
      this.#failures = 0;
      return { pause: lease / 3, news: pulse === 'kept' ? undefined : pulse };
    }
    this.#failures++;
    const pause = Math.min(lease / 20, 1000);
    return { pause, news: performance.now() + pause >= this.#until ? 'lease_lost' : undefined };
  }
}
