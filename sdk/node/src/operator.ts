import type { Api, Filter, Input } from './api.js';
import { decode } from './codec.js';
import { camelCase } from './errors.js';
import { shapes } from './generated/shapes.js';
import type * as T from './generated/types.js';
import { sourcesIn } from './json.js';
import { milliseconds, refuseGaps } from './options.js';

/** A list, whose pages are fetched as it is walked. Rows that change meanwhile are not shown twice. */
export type List<Item> = AsyncGenerator<Item, void, undefined>;

/** A payload, parsed and as its exact text. */
export interface Payload<P = unknown> {
  readonly payload: P;
  /** For what `JSON.parse` would change, such as an integer beyond 2^53. */
  readonly rawPayload: string;
}

export abstract class Calls {
  constructor(protected readonly api: Api) {}
}

/**
 * The settings in `unset` are named as this SDK names them, and the server takes its own names. `replace` goes
 * even if it is false: a server that cannot keep what is left out refuses that field, where it would reset the rest.
 */
function change<S extends { replace?: boolean; unset?: readonly string[] }>(shape: string, settings: S): S {
  const named = (path: string) => (typeof path === 'string' ? onWire(shape, path.split('.')) : path);
  const { replace = false, unset } = settings ?? {};
  return { ...settings, replace, unset: Array.isArray(unset) ? unset.map(named) : unset };
}

/** What is no field of a shape, such as a class or the name of a header, stays as it is. */
function onWire(shape: string, [name, ...below]: string[]): string {
  const [wire, type] = Object.entries(shapes[shape] ?? {}).find(([wire]) => camelCase(wire) === name) ?? [name ?? '', ''];
  return below.length > 0 ? `${wire}.${onWire(type.replace('?', ''), below)}` : wire;
}

export class Queues extends Calls {
  /** Creates a queue, or changes the settings that are given. If that makes a webhook secret, only this answer shows it. */
  set(settings: T.QueueSettings): Promise<T.Queue> {
    // One that came from get is welcome back, and how it stood then is no setting.
    const { counts, paused, pace, ownPace, managedByConfig, ...rest } = (settings ?? {}) as T.Queue & T.QueueSettings;
    return this.api.call('queue/set', change('QueueSettings', counts ? rest : settings), {
      repeatable: !rest.push?.webhook && !rest.unset,
    });
  }
  get(name: string): Promise<T.Queue> {
    return this.api.call('queue/get', {}, { name });
  }
  list(): List<T.Queue> {
    return this.api.list('queue/list', {});
  }
  /** Stops new attempts. Events are still accepted. */
  pause(name: string, action: T.Action): Promise<T.Queue> {
    return this.api.call('queue/pause', action, { name });
  }
  resume(name: string, action: T.Action): Promise<T.Queue> {
    return this.api.call('queue/resume', action, { name });
  }
  delete(name: string, request: T.DeleteQueueRequest): Promise<T.DeletedQueue> {
    return this.api.call('queue/delete', request, { name });
  }
}

export class Providers extends Calls {
  /** Changes the settings that are given. What has been learned stays. */
  set(settings: T.ProviderSettings): Promise<T.Provider> {
    return this.api.call('provider/set', change('ProviderSettings', settings), { repeatable: true });
  }
  get(name: string): Promise<T.Provider> {
    return this.api.call('provider/get', {}, { name });
  }
  list(): List<T.Provider> {
    return this.api.list('provider/list', {});
  }
  /** Has a provider that is down or paused tried now. */
  probe(name: string, action: T.Action): Promise<T.Provider> {
    return this.api.call('provider/probe', action, { name });
  }
  /** Forgets all that was learned. */
  reset(name: string, action: T.Action): Promise<T.Provider> {
    return this.api.call('provider/reset', action, { name });
  }
}

export class Tenants extends Calls {
  /** Changes the settings that are given. What has been learned stays. */
  set(settings: T.TenantSettings): Promise<T.Tenant> {
    return this.api.call('tenant/set', change('TenantSettings', settings), { repeatable: true });
  }
  /** Any tenant can be asked for. */
  get(which: Input<'tenant/get'>): Promise<T.Tenant> {
    return this.api.call('tenant/get', which);
  }
  /** Those with settings, trouble or waiting work. */
  list(filter: Filter<'tenant/list'> = {}): List<T.Tenant> {
    return this.api.list('tenant/list', filter);
  }
  /** Starts no more of its work. Events are still accepted. */
  pause(action: T.TenantAction): Promise<T.Tenant> {
    return this.api.call('tenant/pause', action, { repeatable: true });
  }
  resume(action: T.TenantAction): Promise<T.Tenant> {
    return this.api.call('tenant/resume', action, { repeatable: true });
  }
  /** Has a tenant that is down or throttled tried now. */
  probe(action: T.TenantAction): Promise<T.Tenant> {
    return this.api.call('tenant/probe', action);
  }
  /** Forgets all that was learned. */
  reset(action: T.TenantAction): Promise<T.Tenant> {
    return this.api.call('tenant/reset', action);
  }
}

export class Events extends Calls {
  /** An event, and where each of its deliveries stands. */
  get(id: string): Promise<T.EventRecord> {
    return this.api.call('event/get', { id });
  }
  /** Moves its waiting and paused deliveries. It throws `wrong_state` if there are none. */
  reschedule(id: string, to: Omit<T.RescheduleRequest, 'id'>): Promise<T.Rescheduled> {
    return this.api.call('event/reschedule', { ...to, id });
  }
  /** Cancels its live and dead deliveries. The signal of a handler that is running aborts. */
  cancel(id: string, action: T.Action): Promise<T.CancelledEvent>;
  /** The same for all events about an entity, or for those of them on one topic. */
  cancel(request: T.CancelEventRequest): Promise<T.CancelledEvent>;
  async cancel(which: string | T.CancelEventRequest, action?: T.Action): Promise<T.CancelledEvent> {
    const request = typeof which === 'object' ? which : ({ ...action, id: which } as T.CancelEventRequest);
    refuseGaps(request, ['topic']);
    return this.api.call('event/cancel', request);
  }
  /** Removes payloads for good, and keeps their records. */
  erase(request: T.EraseRequest): Promise<T.Erased> {
    return this.api.call('event/erase', request);
  }
}

export class Deliveries extends Calls {
  /** A delivery with its history, and why it is waiting. */
  get(id: string): Promise<T.DeliveryRecord> {
    return this.api.call('delivery/get', {}, { name: id });
  }
  /** Newest first. */
  list(filter: Filter<'delivery/list'> = {}): List<T.Delivery> {
    return this.api.list('delivery/list', filter);
  }
  /** The call is audited. */
  async payload<P = unknown>(id: string, query: Input<'delivery/payload'> = {}): Promise<Payload<P>> {
    const { json, text } = await this.api.answer('delivery/payload', query, { name: id });
    return { payload: json as P, rawPayload: text };
  }
  /** Those of the delivery's event. The call is audited. */
  async headers(id: string, query: Input<'delivery/headers'> = {}): Promise<Record<string, string>> {
    return (await this.api.call('delivery/headers', query, { name: id })).headers;
  }
  /** Its state, progress and result, once it has ended or `wait` is over. Most callers want `rk.result`. */
  async result(
    id: string,
    query: Input<'delivery/result'> & { signal?: AbortSignal } = {},
  ): Promise<T.DeliveryResult & { rawResult?: string }> {
    const { signal, ...rest } = query;
    const wait = milliseconds(rest.wait ?? 0, 'wait');
    const { json, text } = await this.api.answer('delivery/result', rest, { name: id, wait, signal });
    const result = decode('DeliveryResult', json) as T.DeliveryResult;
    return result.result === undefined ? result : { ...result, rawResult: sourcesIn(text, 'result', 1)[0] };
  }
  pause(id: string, action: T.Action): Promise<T.Delivery> {
    return this.api.call('delivery/pause', action, { name: id });
  }
  resume(id: string, action: T.Action): Promise<T.Delivery> {
    return this.api.call('delivery/resume', action, { name: id });
  }
  cancel(id: string, action: T.Action): Promise<T.Delivery> {
    return this.api.call('delivery/cancel', action, { name: id });
  }
  /** Records that a dead delivery did arrive. */
  resolve(id: string, action: T.Action): Promise<T.Delivery> {
    return this.api.call('delivery/resolve', action, { name: id });
  }
  /** Makes a waiting delivery due now, or redrives a dead one. */
  replay(id: string, request: T.ReplayRequest): Promise<T.Delivery> {
    return this.api.call('delivery/replay', request, { name: id });
  }
  /** Replaces the payload of this delivery. The event and its other deliveries stay as they are. */
  correct(id: string, correction: T.Correction): Promise<T.Delivery> {
    return this.api.call('delivery/correct', correction, { name: id });
  }
}

export class Redrives extends Calls {
  get(id: string): Promise<T.Redrive> {
    return this.api.call('redrive/get', {}, { name: id });
  }
  /** Newest first. */
  list(): List<T.Redrive> {
    return this.api.list('redrive/list', {});
  }
  /** Starts the plan of a dry run. */
  apply(id: string, action: T.Action): Promise<T.Redrive> {
    return this.api.call('redrive/apply', action, { name: id, repeatable: true });
  }
  /** Leaves dead what has yet to be released. */
  stop(id: string, action: T.Action): Promise<T.Redrive> {
    return this.api.call('redrive/stop', action, { name: id, repeatable: true });
  }
}

export class Schedules extends Calls {
  /** Creates a schedule, or changes the settings that are given. The payload is one of them. */
  set(request: T.SetScheduleRequest): Promise<T.Schedule> {
    return this.api.call('schedule/set', change('SetScheduleRequest', request), { repeatable: true });
  }
  get(name: string): Promise<T.Schedule> {
    return this.api.call('schedule/get', {}, { name });
  }
  list(): List<T.Schedule> {
    return this.api.list('schedule/list', {});
  }
  /** The next ticks of a cron expression or an interval. */
  async preview(query: Input<'schedule/preview'>): Promise<Date[]> {
    const { items } = await this.api.call('schedule/preview', query);
    return items.map((tick) => new Date(tick));
  }
  pause(name: string, action: T.Action): Promise<T.Schedule> {
    return this.api.call('schedule/pause', action, { name });
  }
  resume(name: string, action: T.Action): Promise<T.Schedule> {
    return this.api.call('schedule/resume', action, { name });
  }
  /** Publishes its event now, besides its ticks. */
  run(name: string, action: T.Action): Promise<T.Published> {
    return this.api.call('schedule/run', action, { name });
  }
  delete(name: string, action: T.Action): Promise<T.Schedule> {
    return this.api.call('schedule/delete', action, { name });
  }
}

export class Tokens extends Calls {
  /** Only this answer shows the secret. */
  create(grant: T.Grant): Promise<T.NewToken> {
    return this.api.call('token/create', grant);
  }
  list(): List<T.Token> {
    return this.api.list('token/list', {});
  }
  revoke(name: string, action: T.Action): Promise<T.Token> {
    return this.api.call('token/revoke', action, { name });
  }
}

export class Alerts extends Calls {
  /** Those that are firing. */
  list(): List<T.Alert> {
    return this.api.list('alert/list', {});
  }
}

export class Audit extends Calls {
  /** Newest first. */
  list(filter: Filter<'audit/list'> = {}): List<T.AuditEntry> {
    return this.api.list('audit/list', filter);
  }
}

export class Connectors extends Calls {
  list(): List<T.Connector> {
    return this.api.list('connector/list', {});
  }
}

export class Sources extends Calls {
  list(): List<T.Source> {
    return this.api.list('source/list', {});
  }
}

export class Charts extends Calls {
  /** Counts over time. */
  get(query: Input<'chart/get'> = {}): Promise<T.Chart> {
    return this.api.call('chart/get', query);
  }
}
