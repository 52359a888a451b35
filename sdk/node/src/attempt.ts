import { Abort, after, onAbort, type Signal } from './abort.js';
import { codeOf, mayBlameContent } from './errors.js';
import type { Settled } from './generated/types.js';
import { type Handled, type Handler, Handling } from './handling.js';
import type { HeldLeases } from './leases.js';
import type { Link } from './link.js';
import type { Log } from './log.js';
import { Aborted, type Ending, endingOf } from './settlement.js';
import { origin, topOfStack } from './stack.js';
import { describe } from './thrown.js';
import type { Claimed, Work } from './work.js';

/** What the attempts of one worker share. */
export interface Shift {
  link: Link;
  leases: HeldLeases;
  handler: Handler;
  onError?: (error: unknown, work: Work) => unknown;
  /** Aborts when the drain is over. */
  cutoff: Abort;
}

// A handler that was aborted is waited for this long, or briefly in a shutdown.
// After that its slot goes to other work, or one that hangs could stall the worker for good.
const abandonAfter = 30_000;
const abandonInShutdown = 1000;
/** For the nack that names a timeout to arrive before the lease ends. */
const timeoutMargin = 500;

/** A handler that takes longer gains nothing from handing its slot on, and may have blocked the event loop that its ack needs. */
const quickHandler = 1000;

/** Runs the handler on one lease, and settles last. */
export class Attempt {
  readonly #signal = new Abort();
  /** It is undefined once the handler has ended, or has been given up on. */
  #cleanUps?: (() => void)[] = [];
  #giveUp?: (cause: Aborted) => void;
  readonly #log: Log;

  constructor(
    private readonly shift: Shift,
    private readonly claimed: Claimed,
  ) {
    const { eventId, deliveryId, attempt } = claimed.lease;
    this.#log = shift.link.log.with({ event_id: eventId, delivery_id: deliveryId, attempt });
  }

  /**
   * Starts the handler on its turn, and calls `handOn` if it was quick and only its ack is left. The lease is
   * kept until its outcome is in, for which another handler may block the way. Never rejects.
   */
  async run(turn: Promise<void>, handOn: () => void): Promise<void> {
    const { leases } = this.shift;
    const { receipt } = this.claimed.lease;
    this.#cleanUps?.push(leases.watch(receipt, (news) => this.#abort(news)));
    await turn;
    const began = performance.now();
    const handled = leases.start(receipt) ? this.#handle() : undefined; // or the keeper has handed it back
    const first = handled && (await this.#unlessGivenUp(handled));
    for (const cleanUp of this.#cleanUps ?? []) cleanUp();
    this.#cleanUps = undefined;
    if (first instanceof Aborted) await this.#abandon(first, handled as Promise<Handled>);
    else if (first) {
      if (first.ending.op === 'ack' && performance.now() - began < quickHandler) handOn();
      await this.#settle(first);
    }
    leases.drop(receipt);
  }

  /** Must be called before the event loop next goes round. A handler that has ended by then has cost no timer. */
  setTimers(): void {
    if (!this.#cleanUps) return;
    const { lease, local } = this.claimed;
    const untilTimeout = local(lease.timeoutAt) - performance.now();
    this.#cleanUps.push(
      after(untilTimeout - Math.min(timeoutMargin, untilTimeout / 10), () => this.#abort('timeout')),
      onAbort(this.shift.cutoff, () => this.#abort('shutdown', abandonInShutdown)),
    );
    if (lease.deadline) this.#cleanUps.push(after(local(lease.deadline) - performance.now(), () => this.#abort('deadline')));
  }

  #abort(code: Aborted['code'], patience = abandonAfter): void {
    const cause = new Aborted(code);
    this.#signal.abort(cause);
    // A cancel only asks. A handler that goes on keeps its lease and its slot, and its ack counts.
    if (code !== 'cancelled') this.#cleanUps?.push(after(patience, () => this.#giveUp?.(cause)));
  }

  #unlessGivenUp(handled: Promise<Handled>): Promise<Handled | Aborted> {
    return new Promise((resolve) => {
      this.#giveUp = resolve;
      void handled.then(resolve);
    });
  }

  #handle(): Promise<Handled> {
    const { link, leases, handler, onError } = this.shift;
    const onProgress = (progress: string) => leases.report(this.claimed.lease.receipt, progress);
    return new Handling(this.claimed, { signal: this.#signal, log: this.#log, record: link, onProgress, onError }).run(handler);
  }

  async #abandon(cause: Aborted, handled: Promise<Handled>): Promise<void> {
    this.#log.write('error', 'a handler goes on although its signal has aborted; its slot is given to other work', {
      cause: describe(cause),
    });
    if (cause.code === 'shutdown') return this.#settle({ ending: endingOf(this.#signal.reason, this.#signal) });
    // After a nack the server would refuse a later success, so the lease is left to run out.
    void handled.then((late) => (late.ending.op === 'ack' ? this.#settle(late) : undefined));
  }

  async #settle({ ending, thrown }: Handled): Promise<void> {
    try {
      const { state } = await this.shift.link.report((signal) => this.#send(withStack(ending, thrown), signal));
      if (ending.op !== 'nack' || ending.kind === 'throttled') return;
      this.#log.write('warn', 'attempt failed', {
        class: ending.class,
        state,
        thrown: ending.class === 'error' ? origin(thrown) : undefined,
      });
    } catch (error) {
      if (codeOf(error) === 'stale_receipt')
        this.#log.write('warn', 'the outcome was not recorded: the lease was lost', { outcome: ending.op });
      else this.#log.write('error', 'the outcome was not recorded', { outcome: ending.op, error: describe(error) });
    }
  }

  /** A result or a stack must not cost its outcome. */
  async #send(ending: Ending, signal: Signal): Promise<Settled> {
    const settle = (sent: Ending) => this.shift.link.api.settle({ receipt: this.claimed.lease.receipt, ...sent }, signal);
    try {
      return await settle(ending);
    } catch (error) {
      const bare = mayBlameContent(error) && withoutContent(ending, error);
      if (!bare) throw error;
      this.#log.seldom('an outcome was refused, and is sent without its result or stack', { error: describe(error) });
      return settle(bare);
    }
  }
}

/** A throttle is no fault of the code, and there may be thousands. */
function withStack(ending: Ending, thrown: unknown): Ending {
  return ending.op === 'nack' && ending.kind !== 'throttled' ? { ...ending, stack: topOfStack(thrown)?.slice(0, 2048) } : ending;
}

function withoutContent(ending: Ending, refusal: unknown): Ending | undefined {
  if (ending.op === 'nack' && ending.stack) return { ...ending, stack: undefined };
  if (ending.op !== 'ack' || !(ending.result ?? ending.resultError)) return undefined;
  return { op: 'ack', outcome: ending.outcome, resultError: describe(refusal) };
}
