// What `reknock` and `reknock/fetch` both export.

export { type Contract, defineContract } from './contract.js';
export type { BulkCorrection, Corrected, Rewrite } from './correct.js';
export type { Selector } from './dlq.js';
export { type Code, ReknockError } from './errors.js';
export type { Event } from './event.js';
export { ExactNumber } from './exact.js';
export { schema } from './generated/schema.js';
export type * from './generated/types.js';
export { type RawJson, rawJson } from './json.js';
export type { List, Payload } from './operator.js';
export type { Duration } from './options.js';
export type { Queryable } from './postgres.js';
export type { ResultOptions } from './result.js';
export { type Schema, typeOf } from './schema.js';
export type { IncomingWebhook, Pushed } from './webhook.js';

/** The payload of an event on `reknock.delivery.dead` or `reknock.delivery.expired`. Like any payload, it keeps its own names. */
export interface Ended {
  text: string;
  delivery_id: string;
  queue: string;
  event_id: string;
  topic: string;
  entity: string;
  tenant: string;
  key: string;
  state: 'dead' | 'expired';
  reason: string;
  class: string;
  attempts: number;
  maybe_sent: boolean;
  deadline?: string;
  finished_at: string;
}
