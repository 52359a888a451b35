import type { Api } from './api.js';
import { encode } from './codec.js';
import { Dlq } from './dlq.js';
import { invalid, ReknockError } from './errors.js';
import { type Event, lineOf } from './event.js';
import type { Published } from './generated/types.js';
import { newId } from './id.js';
import * as operator from './operator.js';
import { asObject, refuseUnknown } from './options.js';
import { type Queryable, writeToOutbox } from './postgres.js';
import { awaitResult, deliveryIn, type ResultOf, type ResultOptions } from './result.js';

/** No event of this length can be within the server's limits. */
const largestEvent = 2 << 20;

/** All that a client does but work, and so all that it does on any runtime. */
export class Client {
  readonly queues: operator.Queues;
  readonly providers: operator.Providers;
  readonly tenants: operator.Tenants;
  readonly events: operator.Events;
  readonly deliveries: operator.Deliveries;
  readonly dlq: Dlq;
  readonly redrives: operator.Redrives;
  readonly schedules: operator.Schedules;
  readonly alerts: operator.Alerts;
  readonly audit: operator.Audit;
  readonly connectors: operator.Connectors;
  readonly sources: operator.Sources;
  readonly charts: operator.Charts;
  readonly tokens: operator.Tokens;

  readonly #api: Api;

  protected constructor(api: Api) {
    this.#api = api;
    this.queues = new operator.Queues(api);
    this.providers = new operator.Providers(api);
    this.tenants = new operator.Tenants(api);
    this.events = new operator.Events(api);
    this.deliveries = new operator.Deliveries(api);
    this.dlq = new Dlq(api);
    this.redrives = new operator.Redrives(api);
    this.schedules = new operator.Schedules(api);
    this.alerts = new operator.Alerts(api);
    this.audit = new operator.Audit(api);
    this.connectors = new operator.Connectors(api);
    this.sources = new operator.Sources(api);
    this.charts = new operator.Charts(api);
    this.tokens = new operator.Tokens(api);
  }

  /**
   * Writes the event to the outbox, in a PostgreSQL transaction of yours. If that commits, a server which
   * has the outbox as a source publishes the event once. No server has to be up.
   */
  publish<P>(event: Event<P>, options: { tx: Queryable }): Promise<{ id: string }>;
  /**
   * Resolves once the event and all of its deliveries are on disk. To publish many, call it concurrently.
   * Those with the same order key, or else the same replace key or debounce key, arrive in the order of the calls.
   */
  publish<P>(event: Event<P>, options?: { signal?: AbortSignal }): Promise<Published>;
  async publish(event: Event, options: { tx?: Queryable; signal?: AbortSignal } = {}): Promise<{ id: string }> {
    if (typeof event === 'string') throw invalid('the event', 'must be an object, as in publish({ topic, payload })');
    refuseUnknown(options, ['tx', 'signal']);
    const id = (asObject(event, 'the event').id as string | undefined) ?? newId();
    const identified = { id, ...event }; // Node.js 20 is slow to add a member behind a spread
    identified.id = id;
    const text = encode('Event', identified);
    if (!event.topic && !event.queues?.length) throw invalid('topic', 'or queues is required, to say who gets the event');
    if (text.length > largestEvent)
      throw new ReknockError('too_large', 'a payload may be 1 MiB at most; store it elsewhere and send a reference');
    // Even as undefined: to publish outside a transaction that the caller meant to be in is the fault that an outbox prevents.
    if ('tx' in options) return writeToOutbox(options.tx, text).then(() => ({ id }));
    try {
      const published = await this.#api.publish(text, lineOf(event), options.signal);
      published.duplicate &&= id === event.id; // a fresh id is a duplicate of nothing but this call's own first try
      return published;
    } catch (error) {
      if (!(error instanceof ReknockError)) throw error;
      // A copy, since a whole batch may have failed with the same one.
      throw Object.assign(new ReknockError(error.code, error.message, error), { eventId: id });
    }
  }

  /**
   * Waits for a delivery, through its retries, and resolves to what its handler has returned. It rejects with `not_delivered`
   * if the delivery dies or ends otherwise, and with `result_lost` if the value could not be kept. A string is a delivery's id.
   */
  async result<R = unknown>(of: ResultOf | string, options: ResultOptions = {}): Promise<R> {
    return (await awaitResult(this.deliveries, typeof of === 'string' ? of : deliveryIn(of).id, options)) as R;
  }
}
