import { afterHearing, type Signal, sleep } from './abort.js';
import type { Api } from './api.js';
import { Bag } from './bag.js';
import type { BeginRequest, Effect, FinishRequest } from './generated/types.js';
import type { Log } from './log.js';
import type { EffectRecord } from './once.js';
import { passing, pauseAfter } from './retry.js';
import { describe } from './thrown.js';

/** How long an outcome is offered to a server that is away. Even a late ack is accepted, and spares the provider a repeat. */
const reportTime = 120_000;

/** A worker's way to the server, which outlasts an absence of it. */
export class Link implements EffectRecord {
  readonly #reports = new Bag<Promise<unknown>>();

  constructor(
    readonly api: Api,
    readonly log: Log,
    /** Aborts when a worker that is stopping has had its last chance to report. */
    readonly closed: Signal,
  ) {}

  /** Repeats a call for as long as the server is away and the signal lasts, and says so. It begins none after `end`. */
  async persist<T>(signal: Signal, call: (signal: Signal) => Promise<T>, end = Number.POSITIVE_INFINITY): Promise<T> {
    for (let n = 0; ; n++) {
      try {
        return await call(signal);
      } catch (error) {
        if (!passing(error)) throw error;
        this.log.seldom('the server is away; trying again', { error: describe(error) });
        const pause = pauseAfter(n, error);
        if (performance.now() + pause > end || !(await sleep(pause, signal))) throw error;
      }
    }
  }

  /** Makes a call that tells what has happened, and so goes ahead even if the handler was aborted. */
  report<T>(call: (signal: Signal) => Promise<T>): Promise<T> {
    const report = this.persist(this.closed, call, performance.now() + reportTime);
    const entry = this.#reports.add(report);
    const forget = () => this.#reports.delete(entry);
    report.then(forget, forget);
    return report;
  }

  /** Resolves once the reports that are under way have been answered, or after a time. */
  reported(milliseconds: number): Promise<void> {
    return new Promise((resolve) => {
      const cancel = afterHearing(milliseconds, milliseconds, resolve);
      void Promise.allSettled(this.#reports).then(cancel).then(resolve);
    });
  }

  begin(request: BeginRequest, until: Signal): Promise<Effect> {
    return this.persist(until, (signal) => this.api.call('once/begin', request, { repeatable: true, signal }));
  }

  finish(request: FinishRequest): Promise<unknown> {
    return this.report((signal) => this.api.call('once/finish', request, { repeatable: true, signal }));
  }
}
