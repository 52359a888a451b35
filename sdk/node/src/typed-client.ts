import type { Client } from './client.js';
import { type Contract, payloadOf, type QueueName, queueOf, type TopicName, type TopicsOf, topicOf } from './contract.js';
import { invalid } from './errors.js';
import { type Event, lineOf } from './event.js';
import type { DeliveryRef, Published, Queue, QueueSettings, Schedule, SetScheduleRequest } from './generated/types.js';
import { asJson, type RawJson, toJson } from './json.js';
import { asObject } from './options.js';
import type { Queryable } from './postgres.js';
import { deliveryIn, type ResultOf, type ResultOptions } from './result.js';
import { type InputOf, type OutputOf, placeOf, type Schema, type Verdict } from './schema.js';

type QueuesOn<C extends Contract, T> = { [Q in QueueName<C>]: T extends TopicsOf<C, Q> ? Q : never }[QueueName<C>];
type QueuesWithPayload<C extends Contract> = {
  [Q in QueueName<C>]: C['queues'][Q] extends { payload: Schema } ? Q : never;
}[QueueName<C>];

/** What fits each of the queues. */
type PayloadFor<C extends Contract, Q extends QueueName<C>> = {
  [Each in Q]: (payload: InputOf<C['queues'][Each]['payload']>) => void;
}[Q] extends (payload: infer Payload) => void
  ? Payload
  : never;

type Unrouted = Omit<Event, 'topic' | 'queues' | 'payload'>;
type PublishOptions = { tx?: Queryable; signal?: AbortSignal };
type Accepted<Options, Name> = Options extends { tx: unknown }
  ? { id: string }
  : Omit<Published, 'deliveries'> & { deliveries: (DeliveryRef & { queue: Name })[] };

type OnTopic<C extends Contract, T extends TopicName<C>, Q> = {
  topic: T;
  queues?: readonly Q[];
  payload: InputOf<C['topics'][T]> | RawJson;
};
/** Here a topic is only a label. */
type ToQueues<C extends Contract, Q extends QueueName<C>> = {
  queues: readonly Q[];
  topic?: string;
  payload: PayloadFor<C, Q> | RawJson;
};

type Timing = Omit<SetScheduleRequest, 'topic' | 'queues' | 'payload'>;

interface TypedSchedules<C extends Contract> extends Omit<Client['schedules'], 'set'> {
  set<T extends TopicName<C>, Q extends QueuesOn<C, T>>(schedule: Timing & OnTopic<C, T, Q>): Promise<Schedule>;
  set<Q extends QueuesWithPayload<C>>(schedule: Timing & ToQueues<C, Q>): Promise<Schedule>;
  /** Changes only when it ticks. */
  set(schedule: Timing): Promise<Schedule>;
}

interface TypedQueues<C extends Contract> extends Omit<Client['queues'], 'set'> {
  set(settings: QueueSettings & { name: QueueName<C> }): Promise<Queue>;
}

export interface TypedClient<C extends Contract> extends Omit<Client, 'publish' | 'result' | 'queues' | 'schedules'> {
  readonly queues: TypedQueues<C>;
  readonly schedules: TypedSchedules<C>;
  /** Publishes on a topic. A payload that fails its schema is refused as `invalid`. */
  publish<T extends TopicName<C>, Q extends QueuesOn<C, T> = QueuesOn<C, T>, Options extends PublishOptions = object>(
    event: Unrouted & OnTopic<C, T, Q>,
    options?: Options,
  ): Promise<Accepted<Options, Q>>;
  /** Publishes to queues that have a payload of their own. One that fails its schema is refused as `invalid`. */
  publish<Q extends QueuesWithPayload<C>, Options extends PublishOptions = object>(
    event: Unrouted & ToQueues<C, Q>,
    options?: Options,
  ): Promise<Accepted<Options, Q>>;
  /** Waits for a delivery, and resolves to its result as the queue's schema reads it. */
  result<Q extends QueueName<C>>(of: ResultOf<Q>, options?: ResultOptions): Promise<OutputOf<C['queues'][Q]['result']>>;
}

export function typedClient<C extends Contract>(client: Client, contract: C): TypedClient<C> {
  const inOrder = newLines();
  async function publish(event: Event, options?: PublishOptions): Promise<unknown> {
    const { payload, verdicts } = judge(contract, asObject(event, 'the event'));
    const fixed = { ...event, payload };
    return inOrder(lineOf(event), verdicts, (all) => {
      for (const verdict of all) valueIn(verdict, 'payload');
      return client.publish(fixed, options);
    });
  }
  async function setSchedule(schedule: SetScheduleRequest): Promise<Schedule> {
    if (asObject(schedule, 'the schedule').payload !== undefined)
      for (const verdict of await Promise.all(judge(contract, schedule).verdicts)) valueIn(verdict, 'payload');
    return client.schedules.set(schedule);
  }
  async function result(of: ResultOf, options?: ResultOptions): Promise<unknown> {
    const delivery = deliveryIn(of);
    const schema = queueOf(contract, delivery.queue).result;
    const value = await client.result(delivery, options);
    return schema ? valueIn(await schema['~standard'].validate(value), 'result') : value;
  }
  const schedules = Object.assign(Object.create(client.schedules), { set: setSchedule });
  return { ...client, publish, result, schedules } as TypedClient<C>;
}

type Routed = Partial<Pick<Event, 'topic' | 'queues' | 'payload'>>;

/** Goes by the JSON, as a worker will get it. A Date would pass here and die there. */
function judge(contract: Contract, event: Routed) {
  const text = toJson(event.payload, 'payload');
  return {
    payload: asJson(text),
    verdicts: schemasOf(contract, event).map((schema) => schema['~standard'].validate(JSON.parse(text))),
  };
}

function schemasOf(contract: Contract, { topic, queues }: Routed): Schema[] {
  if (!Array.isArray(queues)) return topic === undefined ? [] : [topicOf(contract, topic)];
  return queues.map((queue: string) => {
    const schema = payloadOf(contract, queue, topic);
    if (!schema) throw invalid('topic', `must be one of those of queue ${queue}: ${queueOf(contract, queue).topics?.join(', ')}`);
    return schema;
  });
}

function valueIn(verdict: Verdict, whole: string): unknown {
  if (!verdict.issues) return verdict.value;
  const [issue = { message: 'it gives no reason' }] = verdict.issues;
  throw Object.assign(invalid(placeOf(whole, issue), `does not fit its schema: ${issue.message}`), { cause: verdict.issues });
}

/** Has the events of one line sent in the order of the calls, even if a schema takes its time over one of them. */
function newLines() {
  const waiting = new Map<string | undefined, Promise<unknown>>();
  return (line: string | undefined, verdicts: (Verdict | Promise<Verdict>)[], send: (all: Verdict[]) => Promise<unknown>) => {
    const ahead = waiting.get(line);
    if (!ahead && !verdicts.some((verdict) => 'then' in verdict)) return send(verdicts as Verdict[]);
    const sent = Promise.allSettled([ahead, ...verdicts]).then(async () => send(await Promise.all(verdicts)));
    const leave = () => waiting.get(line) === sent && waiting.delete(line);
    if (line) waiting.set(line, sent);
    return sent.finally(leave);
  };
}
