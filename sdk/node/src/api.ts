import { type Abort, type Signal, unlessAborted, within } from './abort.js';
import { type Add, Batcher } from './batcher.js';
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

type Result = { error?: Problem };

/** The routes of the server, with their types, retries and batches. */
export class Api {
  readonly #transport: Transport;
  readonly #bounds: Pick<Terms, 'timeout' | 'retries' | 'runtime'>;
  readonly #settles: Batcher<Result>;
  #gathering?: Batcher<Result>;

  constructor(connection: Connection, runtime: Runtime) {
    this.#transport = new Transport(connection, runtime);
    this.#bounds = { timeout: connection.timeout, retries: connection.retries, runtime };
    this.#settles = this.#batcher('queue/settle', 'items');
    if (runtime.sharesRequests) this.#gathering = this.#batcher('event/publish-batch', 'events');
  }

  /** Where requests cannot be shared, only the publishes that are made in one go have the same batcher. */
  get #publishes(): Batcher<Result> {
    if (this.#gathering) return this.#gathering;
    this.#gathering = this.#batcher('event/publish-batch', 'events');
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
    return retry(terms, (signal) => this.#transport.send(method, path, body, signal));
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
  async publish(event: string, key: string | undefined, signal?: Signal): Promise<Published> {
    const result = key ? this.#publishInLine(event, key, signal) : this.#batched(this.#publishes, event, signal);
    return decode('Published', await result) as Published;
  }

  /** The signal ends the caller's wait and the retries. It ends no try, which those behind could then overtake. */
  #publishInLine(event: string, key: string, signal?: Signal): Promise<Result> {
    const deadline = performance.now() + this.#bounds.timeout;
    const tries = (add: Add<Result>) =>
      retry({ ...this.#bounds, repeatable: true, signal }, () =>
        within(deadline - performance.now(), undefined, (timer) => this.#try(add, event, timer)),
      );
    return unlessAborted(signal, this.#publishes.inLine(key, tries));
  }

  async settle(settlement: Settlement, signal: Signal, retries?: number): Promise<Settled> {
    const item = encode(settlementShapes[settlement.op], settlement);
    return decode('Settled', await this.#batched(this.#settles, item, signal, retries)) as Settled;
  }

  #batched(batcher: Batcher<Result>, item: string, signal?: Signal, retries = this.#bounds.retries): Promise<Result> {
    return retry({ ...this.#bounds, retries, repeatable: true, signal }, (signal) => this.#try(batcher.add, item, signal));
  }

  async #try(add: Add<Result>, item: string, signal: Abort): Promise<Result> {
    const result = await add(item, signal).catch((error: unknown) => {
      throw signal.aborted ? this.#transport.unreachable(error) : error;
    });
    if (result.error) throw refusal(result.error);
    return result;
  }

  #batcher(route: Route, list: string): Batcher<Result> {
    return new Batcher(this.#bounds.runtime, async (items, signal) => {
      const { json } = await this.#transport.send('POST', route, `{"${list}":[${items}]}`, signal);
      const results = (json as { items?: Result[] } | null)?.items;
      if (results?.length !== items.length) throw this.#transport.unreachable('what answered there is not Reknock');
      return results;
    });
  }
}
