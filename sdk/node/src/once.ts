import type { Signal } from './abort.js';
import { blamesTheBody } from './batcher.js';
import { hadNoEffect } from './classify.js';
import { invalid } from './errors.js';
import type { BeginRequest, Effect, FinishRequest, Lease } from './generated/types.js';
import { asJson, type Kept, toJson } from './json.js';
import type { Log } from './log.js';
import { Postpone } from './outcome.js';
import { checkQueryable, inTransaction, isPool, type Pool, type Queryable, underKey } from './postgres.js';
import { isResponse, unlessFailure } from './response.js';
import { endingOf } from './settlement.js';
import { at, describe } from './thrown.js';

/** @param maybeDone An earlier attempt vanished midway or ended in doubt, so this may have happened already. */
export type OutsideEffect<T> = (about: { maybeDone: boolean }) => T | Promise<T>;
export type Write<Client, T> = (tx: Client) => T | Promise<T>;

export interface Once {
  /**
   * Runs an effect unless the server's record says that it has succeeded in this queue, and then returns the result of
   * that time. The key is the delivery's, unless you give one. The result goes by way of JSON, the first time too.
   *
   * This is at least once: success is recorded after the effect, so a failure or a crash never makes the next attempt skip it.
   */
  once: {
    <T>(effect: OutsideEffect<T>): Promise<Kept<T>>;
    <T>(key: string, effect: OutsideEffect<T>): Promise<Kept<T>>;
  };
  /**
   * Makes a write to your own PostgreSQL exactly once: the key is recorded in the same transaction. Give it a pool, and
   * it begins and commits one; or a client in a transaction of yours. It resolves to undefined if the write was made before.
   */
  onceInTx: {
    <Client, T>(db: Pool<Client>, write: Write<Client, T>): Promise<T | undefined>;
    <Client, T>(db: Pool<Client>, key: string, write: Write<Client, T>): Promise<T | undefined>;
    <Client extends Queryable, T>(db: Client, write: Write<Client, T>): Promise<T | undefined>;
    <Client extends Queryable, T>(db: Client, key: string, write: Write<Client, T>): Promise<T | undefined>;
  };
}

/** Where effects are recorded. */
export interface EffectRecord {
  begin(request: BeginRequest, signal: Signal): Promise<Effect>;
  finish(request: FinishRequest): Promise<unknown>;
}

/** The most that work is postponed by while another lease holds its effect. */
const longestBusy = 30_000;

/** The effects of one attempt. */
export class Effects {
  // What the server cannot tell apart, since it all comes with one receipt.
  readonly #running = new Set<string>();
  readonly #inDoubt = new Set<string>();
  readonly #busy = new Map<string, Postpone>();
  readonly #ownKeyUsedBy = new Set<keyof Once>();
  readonly #underWay = new Set<Promise<unknown>>();
  #ran = false;
  #skipped = false;

  constructor(
    private readonly record: EffectRecord,
    private readonly log: Log,
    private readonly lease: Lease,
    private readonly signal: Signal,
  ) {}

  /** Whether the attempt found nothing left to do, which makes it a duplicate. */
  get allWereDone(): boolean {
    return this.#skipped && !this.#ran;
  }

  /** Whether an effect may have happened in this attempt without being on record. */
  get leftDoubt(): boolean {
    return this.#inDoubt.size > 0;
  }

  /** The errors of the effects that another lease had. That lease may yet fail, so the work is not done even if they were caught. */
  get postponed(): Postpone[] {
    return [...this.#busy.values()];
  }

  /** Resolves once none is under way. */
  async idle(): Promise<void> {
    while (this.#underWay.size > 0) await Promise.all(this.#underWay);
  }

  readonly once = (...args: unknown[]) => this.#track(() => this.#once(...this.#keyed<OutsideEffect<unknown>>(args)));

  readonly onceInTx = (db: unknown, ...args: unknown[]) =>
    this.#track(() => this.#onceInTx(db, ...this.#keyed<Write<Queryable, unknown>>(args)));

  /**
   * Nothing but the caller waits on the call itself. So a missing await still ends in an unhandled rejection,
   * and the stack trace of an effect reaches its handler, which `Worker.stop` goes by.
   */
  async #track(start: () => Promise<unknown>): Promise<unknown> {
    let end = () => {};
    const ended = new Promise<void>((resolve) => {
      end = resolve;
    });
    this.#underWay.add(ended);
    try {
      return await start();
    } finally {
      this.#underWay.delete(ended);
      end();
    }
  }

  async #once(key: string, effect: OutsideEffect<unknown>): Promise<unknown> {
    if (this.#running.has(key))
      throw invalid('key', 'is in use by another call of once in this attempt; give each effect its own');
    this.#running.add(key);
    try {
      const { state, result } = await this.record.begin({ key, receipt: this.lease.receipt }, this.signal);
      if (state === 'busy') {
        this.#busy.set(key, new Postpone(Math.min(this.lease.attempt * 1000, longestBusy)));
        throw this.#busy.get(key);
      }
      this.#busy.delete(key);
      this.#count('once', key, state !== 'applied');
      return state === 'applied' ? result : await this.#run(key, effect, state === 'unknown' || this.#inDoubt.has(key));
    } finally {
      this.#running.delete(key);
    }
  }

  async #onceInTx(db: unknown, key: string, write: Write<Queryable, unknown>): Promise<unknown> {
    checkQueryable(db, 'db');
    let result: unknown;
    const guarded = (tx: Queryable) =>
      underKey(tx, this.lease.queue, key, async () => {
        result = unlessFailure(await write(tx));
      });
    this.#count('onceInTx', key, await (isPool(db) ? inTransaction(db, guarded) : guarded(db)));
    return result;
  }

  #keyed<F>(args: unknown[]): [string, F] {
    const [key, action] = args.length === 1 ? [this.lease.key, ...args] : args;
    if (typeof key !== 'string' || key === '') throw invalid('key', 'must be a string that is not empty');
    if (typeof action !== 'function') throw invalid('the last argument', 'must be a function');
    return [key, action as F];
  }

  /** A second effect under the delivery's key would be skipped for the sake of the first, and so be lost. */
  #count(form: keyof Once, key: string, ran: boolean): void {
    if (key === this.lease.key) {
      if (!ran && this.#ownKeyUsedBy.has(form))
        throw invalid('key', `of the delivery has served an earlier ${form}; give each effect its own`);
      this.#ownKeyUsedBy.add(form);
    }
    this.#ran ||= ran;
    this.#skipped ||= !ran;
  }

  async #run(key: string, effect: OutsideEffect<unknown>, maybeDone: boolean): Promise<unknown> {
    let result: unknown;
    try {
      result = unlessFailure(await effect({ maybeDone }));
    } catch (error) {
      // To leave an effect unfinished is what tells the next holder of the doubt.
      if (this.#leavesDoubt(error)) this.#inDoubt.add(key);
      else if (!maybeDone) await this.#finish(key, false).catch(() => {}); // failing that, the next holder is more careful than it has to be
      throw error;
    }
    const kept = this.#asKept(result);
    await this.#record(key, kept);
    return kept === undefined ? result : JSON.parse(kept);
  }

  #leavesDoubt(error: unknown): boolean {
    const ending = endingOf(error, this.signal);
    return (ending.op !== 'ack' && ending.maybeSent) || !hadNoEffect(error);
  }

  /** This never fails the handler, since a retry would repeat what has just succeeded. */
  async #record(key: string, result: string | undefined): Promise<void> {
    try {
      await this.#finish(key, true, result).catch((error: unknown) =>
        blamesTheBody(error) ? this.#finish(key, true, this.#without(error)) : Promise.reject(error),
      );
      this.#inDoubt.delete(key);
    } catch (error) {
      this.#inDoubt.add(key);
      this.log.write('error', 'an effect was applied, and that was not recorded', { error: describe(error) });
    }
  }

  #asKept(result: unknown): string | undefined {
    if (result === undefined) return undefined;
    // It holds the request, and with that the credentials.
    if (isResponse(result)) return this.#without('result is a response; return what you need of it');
    try {
      return toJson(result, 'result');
    } catch (error) {
      return at(error, 'field') === 'result' ? this.#without(error) : this.#inPart(result, error);
    }
  }

  /** The rest of a result is still worth having, such as the id beside a member that is NaN. */
  #inPart(result: unknown, error: unknown): string | undefined {
    try {
      const text = JSON.stringify(result);
      this.log.write('error', 'a part of the result of an effect cannot be kept', { error: describe(error) });
      return text;
    } catch {
      return this.#without(error);
    }
  }

  #without(error: unknown): undefined {
    this.log.write('error', 'the result of an effect cannot be kept, so it is recorded without', { error: describe(error) });
  }

  async #finish(key: string, applied: boolean, result?: string): Promise<void> {
    await this.record.finish({ key, receipt: this.lease.receipt, applied, result: result && asJson(result) });
  }
}
