import { noAnswer, type Signal, unlessAborted, within } from './abort.js';
import { Batcher } from './batcher.js';
import { decode, encode, encodeQuery } from './codec.js';
import type { Connection } from './connection.js';
import { invalid, type Problem, refusal } from './errors.js';
import { routes } from './generated/shapes.js';
import type { AckItem, ExtendItem, NackItem, Published, ReleaseItem, Routes, Settled } from './generated/types.js';
import { asObject } from './options.js';
import { retry, type Terms } from './retry.js';
import type { Runtime } from './runtime.js';
import { type Answer, Transport } from './transport.js';

export type Route = keyof Routes;
export type Input<R extends Route> = Routes[R]['input'];
type Output<R extends Route> = Routes[R]['output'];
type Item<R extends Route> = Output<R> extends { items: (infer T)[] } ? T : never;
/** What narrows a list. Paging is the iterator's business. */
export type Filter<R extends Route> = Omit<Input<R>, 'cursor' | 'limit'>;

export type Settlement = AckItem | NackItem | ExtendItem | ReleaseItem;
const settlementShapes = { ack: 'AckItem', nack: 'NackItem', extend: 'ExtendItem', release: 'ReleaseItem' };

interface CallOptions {
  /** The parameter at the end of the route. */
  name?: string;
  /** By default, only a GET is. */
  repeatable?: boolean;
  /** What the server may take on top of the timeout. */
  wait?: number;
  signal?: Signal;
}

/** The routes of the server, with their types, retries and batches. */
export class Api {
  readonly #transport: Transport;
  readonly #bounds: Pick<Terms, 'timeout' | 'retries' | 'runtime'>;
  readonly #settles: Batcher<Settled>;
  #gathering?: Batcher<Published>;

  constructor(connection: Connection, runtime: Runtime) {
    this.#transport = new Transport(connection, runtime);
    this.#bounds = { timeout: connection.timeout, retries: connection.retries, runtime };
    this.#settles = this.#batcher('queue/settle', 'items', 'Settled');
    if (runtime.sharesRequests) this.#gathering = this.#batcher('event/publish-batch', 'events', 'Published');
  }

  /** Where requests cannot be shared, only the publishes that are made in one go have the same batcher. */
  get #publishes(): Batcher<Published> {
    if (this.#gathering) return this.#gathering;
    this.#gathering = this.#batcher('event/publish-batch', 'events', 'Published');
    queueMicrotask(() => {
      this.#gathering = undefined;
    });
    return this.#gathering;
  }

  async call<R extends Route>(route: R, input: Input<R>, options: CallOptions = {}): Promise<Output<R>> {
    const { json } = await this.answer(route, input, options);
    return decode(routes[route].output, json) as Output<R>;
  }

  /** `call`, for a caller that needs the text. */
  async answer<R extends Route>(route: R, input: Input<R>, { name, repeatable, wait = 0, signal }: CallOptions): Promise<Answer> {
    const { method, input: shape, parameter } = routes[route];
    let path: string = route;
    if (parameter) {
      if (typeof name !== 'string' || name === '') throw invalid(parameter, 'must be a string that is not empty');
      path += `/${encodeURIComponent(name)}`;
    }
    const body = method === 'POST' ? encode(shape, input) : undefined;
    if (method === 'GET') path += `?${encodeQuery(shape, input)}`;
    const terms = { ...this.#bounds, timeout: this.#bounds.timeout + wait, repeatable: repeatable ?? method === 'GET', signal };
    return within(terms.timeout, signal, (bounded) => retry(terms, () => this.#transport.send(method, path, body, bounded)));
  }

  async *list<R extends Route>(route: R, filter: Filter<R>, name?: string): AsyncGenerator<Item<R>, void, undefined> {
    for (const paging of ['limit', 'cursor']) {
      if (paging in asObject(filter, 'the filter'))
        throw invalid(paging, 'is not an option: pages are fetched as needed, so leave the loop instead');
    }
    let cursor: string | undefined;
    do {
      const page = (await this.call(route, { ...filter, limit: 1000, cursor } as Input<R>, { name })) as {
        items: Item<R>[];
        nextCursor?: string;
      };
      yield* page.items;
      cursor = page.nextCursor;
    } while (cursor);
  }

  /** Takes an event that is encoded, and has an id. Those that share a `key` arrive in the order of the calls. */
  publish(event: string, key: string | undefined, signal?: Signal): Promise<Published> {
    if (!key) return this.#batched(this.#publishes, event, signal);
    // The signal ends the caller's wait and the retries. It ends no try, which those behind could then overtake.
    const terms = this.#terms(signal);
    return unlessAborted(
      signal,
      this.#publishes.inLine(key, (add) => retry(terms, (deadline) => add(event, deadline))),
    );
  }

  settle(settlement: Settlement, signal: Signal, retries?: number): Promise<Settled> {
    return this.#batched(this.#settles, encode(settlementShapes[settlement.op], settlement), signal, retries);
  }

  #batched<Result>(batcher: Batcher<Result>, item: string, signal?: Signal, retries?: number): Promise<Result> {
    return retry(this.#terms(signal, retries), (deadline) => batcher.add(item, deadline, signal));
  }

  #terms(signal?: Signal, retries = this.#bounds.retries): Terms {
    return { timeout: this.#bounds.timeout, runtime: this.#bounds.runtime, retries, repeatable: true, signal };
  }

  #batcher<Result>(route: Route, list: string, shape: string): Batcher<Result> {
    const { runtime, timeout } = this.#bounds;
    const send = async (items: string[], signal: Signal) => {
      const { json } = await this.#transport.send('POST', route, `{"${list}":[${items}]}`, signal);
      const results = (json as { items?: { error?: Problem }[] } | null)?.items;
      if (results?.length !== items.length) throw this.#transport.unreachable('what answered there is not Reknock');
      return results.map((result) => (result.error ? refusal(result.error) : (decode(shape, result) as Result)));
    };
    return new Batcher<Result>(runtime, { send, timeout, timedOut: () => this.#transport.unreachable(noAnswer(timeout)) });
  }
}
