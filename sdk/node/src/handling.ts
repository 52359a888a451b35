import type { Abort } from './abort.js';
import { invalid } from './errors.js';
import { asJson, toJson } from './json.js';
import type { Log } from './log.js';
import { largestValue } from './lossless.js';
import { type EffectRecord, Effects } from './once.js';
import { slipsIn } from './outcome.js';
import { discardBody, isResponse, unlessFailure } from './response.js';
import { type Ending, endingOf } from './settlement.js';
import { origin } from './stack.js';
import { causes, describe } from './thrown.js';
import { type Claimed, type Work, workOf } from './work.js';

/**
 * Makes one attempt at a delivery. To return means delivered, and what it returns is the delivery's result.
 * What it throws is retried, unless that says otherwise.
 */
export type Handler<P = unknown> = (work: Work<P>) => unknown;

export interface Handled {
  ending: Ending;
  thrown?: unknown;
}

/** What a handler runs in. A worker and `runHandler` each have their own. */
export interface Surroundings {
  signal: Abort;
  log: Log;
  record: EffectRecord;
  /** Is given JSON text. */
  onProgress(progress: string): void;
  onError?: (error: unknown, work: Work) => unknown;
}

const largestProgress = 1 << 10;

/** One call of a handler, and what that means for its lease. */
export class Handling {
  #effects?: Effects; // once the handler asks for one

  constructor(
    private readonly claimed: Claimed,
    private readonly around: Surroundings,
  ) {}

  /** Never rejects. */
  async run(handler: Handler): Promise<Handled> {
    const { signal, log, record } = this.around;
    if (signal.aborted) return { ending: { op: 'release' } };
    const effects = () => {
      this.#effects ??= new Effects(record, log, this.claimed.lease, signal);
      return this.#effects;
    };
    const work = workOf(this.claimed, signal, effects, (value) => this.#report(value));
    try {
      return { ending: await this.#succeeded(await handler(work)) };
    } catch (thrown) {
      const ending = await this.#failed(thrown);
      if (ending.op === 'nack') void this.#tell(thrown, work);
      return { ending, thrown };
    }
  }

  /** It throws if the work is not done although the handler has returned. */
  async #succeeded(returned: unknown): Promise<Ending> {
    const value = unlessFailure(returned);
    // A response is no result: it holds the request, and with that the credentials.
    if (isResponse(value)) discardBody(value);
    const result = value === undefined || isResponse(value) ? undefined : this.#asResult(value);
    const effects = this.#effects;
    await effects?.idle();
    if (effects?.postponed.length) throw effects.postponed[0];
    return { op: 'ack', outcome: effects?.allWereDone ? 'duplicate' : undefined, ...result };
  }

  /** This never fails the handler, since a retry would repeat what has just succeeded. */
  #asResult(value: unknown): { result?: unknown; resultError?: string } {
    try {
      return { result: asJson(jsonWithin(value, 'result', largestValue)) };
    } catch (error) {
      this.around.log.seldom('the work is done, but what its handler has returned cannot be kept; its result_error says why');
      return { resultError: describe(error).slice(0, 512) };
    }
  }

  #report(progress: unknown): void {
    try {
      this.around.onProgress(jsonWithin(progress, 'progress', largestProgress));
    } catch (error) {
      this.around.log.seldom('the progress cannot be reported', { error: describe(error) });
    }
  }

  async #failed(thrown: unknown): Promise<Ending> {
    const { signal, log } = this.around;
    // A label on the error of a busy effect does not make a failure of it.
    const postponed = this.#effects?.postponed.find((error) => causes(thrown).some((cause) => Object.is(cause, error)));
    const [ending, wasAborted] = [endingOf(postponed ?? thrown, signal), signal.aborted];
    await this.#effects?.idle(); // or the next attempt would run beside one that Promise.all has left behind
    const wasCutOff = signal.aborted && !wasAborted;
    if (ending.op !== 'ack' && (wasCutOff || this.#effects?.leftDoubt)) ending.maybeSent = true;
    for (const slip of slipsIn(thrown)) log.write('warn', 'an outcome was given a wrong argument', { slip });
    return ending;
  }

  async #tell(thrown: unknown, work: Work): Promise<void> {
    try {
      await this.around.onError?.(thrown, work);
    } catch (error) {
      this.around.log.write('error', 'onError has failed', { thrown: origin(error) });
    }
  }
}

function jsonWithin(value: unknown, field: string, most: number): string {
  const text = toJson(value, field, true);
  const size = Buffer.byteLength(text);
  if (size > most) throw invalid(field, `is ${size} bytes, and may be ${most} at most`);
  return text;
}
