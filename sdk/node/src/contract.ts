import { invalid } from './errors.js';
import { asObject, refuseUnknown, unknownAmong } from './options.js';
import type { Schema } from './schema.js';

/** A queue has one payload, or those of its topics. `result` is what its handler returns. */
export type QueueContract<Topic = string> = { readonly result?: Schema } & (
  | { readonly payload: Schema; readonly topics?: undefined }
  | { readonly topics: readonly Topic[]; readonly payload?: undefined }
);

/** The topics and queues of an application, with what they carry. */
export interface Contract {
  readonly topics: Readonly<Record<string, Schema>>;
  readonly queues: Readonly<Record<string, QueueContract>>;
}

export type QueueName<C extends Contract> = keyof C['queues'] & string;
export type TopicName<C extends Contract> = keyof C['topics'] & string;
export type TopicsOf<C extends Contract, Q extends QueueName<C>> = C['queues'][Q] extends { topics: readonly (infer T)[] }
  ? T & TopicName<C>
  : never;

/** Declares them once, for `rk.typed` in publishers and workers alike. It changes nothing on the server. */
export function defineContract<
  const Topics extends Contract['topics'] = Record<never, never>,
  const Queues extends Record<string, QueueContract<keyof Topics & string>> = Record<never, never>,
>(declared: { topics?: Topics; queues?: Queues }): { readonly topics: Topics; readonly queues: Queues } {
  refuseUnknown(declared, ['topics', 'queues']);
  const { topics = {} as Topics, queues = {} as Queues } = declared;
  for (const [name, schema] of Object.entries(asObject(topics, 'topics'))) checkSchema(schema, `topics.${name}`);
  for (const name of Object.keys(asObject(queues, 'queues'))) checkQueue({ topics, queues }, name);
  return { topics, queues };
}

function checkQueue(contract: Contract, name: string): void {
  const [queue, field] = [queueOf(contract, name), `queues.${name}`];
  refuseUnknown(queue, ['payload', 'topics', 'result'], field);
  if (!queue.payload === !Array.isArray(queue.topics)) throw invalid(field, 'needs either a payload or a list of topics');
  for (const topic of queue.topics ?? []) topicOf(contract, topic);
  for (const part of ['payload', 'result'] as const) if (queue[part]) checkSchema(queue[part], `${field}.${part}`);
}

function checkSchema(schema: unknown, field: string): void {
  if (typeof (schema as Partial<Schema> | undefined)?.['~standard']?.validate !== 'function')
    throw invalid(field, 'must be a Standard Schema, such as one of zod or valibot, or typeOf<T>()');
}

function declaredIn<T>(all: Readonly<Record<string, T>>, what: string, name: string): T {
  if (Object.hasOwn(all, name)) return all[name] as T;
  throw invalid(what, `${JSON.stringify(name)} ${unknownAmong(name, Object.keys(all))}`);
}

export const queueOf = (contract: Contract, name: string): QueueContract => declaredIn(contract.queues, 'queue', name);
export const topicOf = (contract: Contract, name: string): Schema => declaredIn(contract.topics, 'topic', name);

/** The schema of what a queue gets on a topic. It is undefined if the queue has topics, and this is none of them. */
export function payloadOf(contract: Contract, queue: string, topic: string | undefined): Schema | undefined {
  const { payload, topics } = queueOf(contract, queue);
  return payload ?? (topic !== undefined && topics.includes(topic) ? topicOf(contract, topic) : undefined);
}
