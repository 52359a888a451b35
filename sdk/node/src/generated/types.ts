// Generated from the server by "make generate". Do not edit.

import type { Duration } from '../options.js';

export interface Ack {
  /** 'duplicate' ends as delivered. Default: delivered. */
  outcome?: 'delivered' | 'duplicate' | 'obsolete';
  /** A note for the history. */
  reason?: string;
  receipt: string;
  /** Any JSON value, up to 1 MiB, for delivery/result. It is guarded, kept and erased like a payload. One that is too large is dropped, and the ack still counts. */
  result?: unknown;
  /** In the place of result: why the worker cannot send it. */
  resultError?: string;
}

export interface AckItem {
  op: 'ack';
  /** 'duplicate' ends as delivered. Default: delivered. */
  outcome?: 'delivered' | 'duplicate' | 'obsolete';
  /** A note for the history. */
  reason?: string;
  receipt: string;
  /** Any JSON value, up to 1 MiB, for delivery/result. It is guarded, kept and erased like a payload. One that is too large is dropped, and the ack still counts. */
  result?: unknown;
  /** In the place of result: why the worker cannot send it. */
  resultError?: string;
}

export interface Action {
  /** Why, for the audit trail. */
  reason: string;
}

export interface AdoptRequest {
  /** The broker's dead-letter queue. It is reached through the connector that the queue pushes to. */
  from: string;
  /** The most messages to take, up to 1000. */
  limit: number;
  /** Why, for the audit trail. */
  reason: string;
}

export interface Adopted {
  /** Reknock had sent them, and their deliveries are dead again. */
  again: number;
  /** Copies of what it had already. */
  known: number;
  /** Their deliveries have yet to end. The server holds them, and adopts them then. */
  live: number;
  /** It stopped at the limit, or after some seconds, and not for want of messages. */
  more: boolean;
  /** Each is a new dead delivery. */
  new: number;
  /** Why the last of those was set aside. */
  problem?: string;
  /** Could not be taken in, and were moved to set_aside_in. */
  setAside: number;
  setAsideIn?: string;
}

export interface Alert {
  /** The deliveries that it is about, for tenants_down the tenants, and for a schedule or a source 1. Counting may stop at 10000, and for auto_redrives_spent at 1000. */
  count: number;
  /** Empty if it is about a schedule or a source. */
  queue: string;
  rule: string;
  schedule?: string;
  since: Date;
  source?: string;
  /** For a person. */
  text: string;
}

export interface AlertListQuery {
  /** The next_cursor of the page before. */
  cursor?: string;
  /** The most items to return. Default: 100. */
  limit?: number;
}

export interface AlertSettings {
  /** For deadline_near: how near. Default: 2m. */
  deadlineWithin?: Duration;
  /** How long a delivery may be dead. Default: 1h. */
  dlqAge?: Duration;
  /** The number of dead deliveries at which it fires. Default: 100. */
  dlqDepth?: number;
  /** How long work may be due while no attempt runs: 10s or more. Default: 2m. */
  noWorker?: Duration;
  /** Rules that never fire for this queue. */
  off?: ReadonlyArray<'deadline_near' | 'oldest_due' | 'dlq_depth' | 'dlq_age' | 'provider_down' | 'tenants_down' | 'no_worker' | 'auto_redrives_spent' | 'endpoint_gone' | 'order_held'>;
  /** How long a delivery may be due without an attempt, and for order_held behind a paused or dead one. Default: 15m. */
  oldestDue?: Duration;
  /** How long the provider, or for tenants_down a tenant, may be down while it holds work. Default: 1m. */
  providerDown?: Duration;
  /** How long a rule must not hold before the event that says so. Default: 5m. */
  resolveAfter?: Duration;
}

export interface Attempt {
  attempt: number;
  class?: string;
  /** For a push, with an excerpt of the reply if the token may reveal payloads. */
  error?: string;
  finishedAt?: Date;
  /** An ack arrived after the attempt had ended. */
  lateAck?: boolean;
  /** It failed, and may have had its effect all the same. */
  maybeSent?: boolean;
  /** An ack's outcome, a nack's kind, released, lease_expired, or imported for a death outside Reknock. Absent while it runs. */
  outcome?: string;
  /** Given with the ack. */
  reason?: string;
  startedAt: Date;
}

export interface AuditEntry {
  /** The route's verb, or skip for a schedule's ticks. */
  action: string;
  /** The token's name; config for the config file, and reknock for the server itself. */
  actor: string;
  at: Date;
  /** The delivery's attempts before. */
  attempts?: number;
  /** How long the delivery had been dead. */
  deadFor?: string;
  deliveryId?: string;
  /** For a person: which settings changed, or that force was used. */
  detail?: string;
  eventId?: string;
  provider?: string;
  queue?: string;
  reason?: string;
  redriveId?: string;
  /** The state that it led to, or a word such as noted, corrected or created. */
  result: string;
  schedule?: string;
  tenant?: string;
  /** The name of the token that was created or revoked. */
  token?: string;
  /** The delivery's state before. */
  was?: string;
}

export interface AuditListQuery {
  action?: string;
  actor?: string;
  /** The next_cursor of the page before. */
  cursor?: string;
  deliveryId?: string;
  eventId?: string;
  /** The most items to return. Default: 100. */
  limit?: number;
  queue?: string;
  redriveId?: string;
  schedule?: string;
  tenant?: string;
}

export interface AutoRedrive {
  /** The classes to take, by name. There is no wildcard. */
  classes: Array<string>;
  /** The most in one batch, up to 1000. Default: 100. */
  limit?: number;
  /** How often one delivery is taken, up to 100. These do not count against max_redrives. Default: 2. */
  maxPerDelivery?: number;
  /** How long a delivery is dead first, and the least time between two batches: 1s to 366d. Default: 10m. */
  wait?: string;
}

export interface AutoRedriveChange {
  /** The classes to take, by name. There is no wildcard. */
  classes?: ReadonlyArray<string>;
  /** The most in one batch, up to 1000. Default: 100. */
  limit?: number;
  /** How often one delivery is taken, up to 100. These do not count against max_redrives. Default: 2. */
  maxPerDelivery?: number;
  /** How long a delivery is dead first, and the least time between two batches: 1s to 366d. Default: 10m. */
  wait?: Duration;
}

export interface Batch {
  events: ReadonlyArray<Event>;
}

export interface BeginRequest {
  /** Names the effect within its queue. Up to 255 bytes of printable UTF-8. */
  key: string;
  receipt: string;
}

export interface CancelEventRequest {
  /** In the place of id: all events about this entity that the token may cancel. Those on reknock.* topics are left, unless topic names them. */
  entity?: string;
  /** An event's id. */
  id?: string;
  /** Why, for the audit trail. */
  reason: string;
  /** Only events on this topic, which may be a pattern. */
  topic?: string;
}

export interface CancelledEvent {
  cancelled: number;
  /** Deliveries whose attempt is running. Each is cancelled unless that is acked. */
  noted: number;
}

export interface Chart {
  /** One for each step, oldest first. */
  items: Array<Point>;
  step: string;
}

export interface ChartGetQuery {
  /** Default: all of the token's queues together. */
  queue?: string;
  /** How far to go back. Minutes are kept for 7d. Default: 1h. */
  span?: Duration;
  /** Whole minutes, for 1440 points at most. Default: 1m, or what span needs. */
  step?: Duration;
  /** A time in the last step. Default: now. */
  until?: Date | string;
}

export interface ClassRetry {
  /** Replaces max_attempts. */
  attempts?: number;
  /** Replaces base. */
  base?: Duration;
  /** Replaces the failure's own kind. */
  kind?: 'transient' | 'unavailable' | 'throttled' | 'permanent';
  /** Replaces max. */
  max?: Duration;
}

export interface Connector {
  /** While it is down. */
  error?: string;
  /** rabbitmq, sqs, redis, kafka or smtp. */
  kind: string;
  name: string;
  since: Date;
  /** starting, healthy or down. */
  state: string;
}

export interface ConnectorListQuery {
  /** The next_cursor of the page before. */
  cursor?: string;
  /** The most items to return. Default: 100. */
  limit?: number;
}

export interface ConsumeRequest {
  /** Return only what request_id was granted before, and at once: for a worker that has called off its poll. */
  heldOnly?: boolean;
  /** 1s to 12h, capped by the queue's timeout. Default: the queue's lease. */
  lease?: Duration;
  /** The most leases to take, up to 1000. An answer holds at most 16 MiB of payloads and headers. Default: 1. */
  max?: number;
  queue: string;
  /** Take the lease that a wake-up announced, and no other. It needs a request_id, and only the first to ask gets it. No items means that the wake-up is late or a duplicate. */
  receipt?: string;
  /** Sending it again returns the same live leases, so that a lost answer costs no attempt, and ends the earlier poll if that still waits. */
  requestId?: string;
  /** How long to wait for the first one, up to 60s. Default: 0s. */
  wait?: Duration;
}

export interface CorrectRequest {
  /** Names the correction, in letters, digits, '.', '_' and '-'. A delivery that has had it is not corrected again. */
  id: string;
  items: ReadonlyArray<NewPayload>;
  /** Why, for the audit trail. */
  reason: string;
}

export interface CorrectResult {
  /** It had it before. */
  duplicate?: boolean;
  error?: Problem;
}

export interface Correction {
  /** Allow new_key although the effect may then happen twice. */
  force?: boolean;
  /** Change the idempotency key too, for a provider that would answer the old one as before. Refused if maybe_sent. */
  newKey?: boolean;
  /** Any JSON value, up to 1 MiB. Its bytes are kept exactly. */
  payload: unknown;
  /** Why, for the audit trail. */
  reason: string;
}

export interface Counts {
  cancelled: number;
  dead: number;
  delivered: number;
  dismissed: number;
  expired: number;
  leased: number;
  obsolete: number;
  paused: number;
  pending: number;
  retrying: number;
}

export interface DeadLetter {
  /** How often it was tried. Default: 1. */
  attempts?: number;
  /** Default: imported. */
  class?: string;
  /** One that was redriven has died again if this is later than it was before. */
  diedAt?: Date | string;
  entity?: string;
  error?: string;
  firstFailedAt?: Date | string;
  headers?: Record<string, string>;
  /** For its event. The same id again is the same delivery. */
  id: string;
  /** Of the delivery that it came from, if Reknock sent it. That goes before the id. */
  key?: string;
  payload: unknown;
  tenant?: string;
}

export interface Debounce {
  /** Up to 255 bytes of printable UTF-8. */
  key: string;
  /** The longest from the first of a series until one is due. Default: no bound. */
  maxWait?: Duration;
  /** Up to 366d. */
  wait: Duration;
}

export interface DeleteQueueRequest {
  /** Cancel the queue's live and dead deliveries, rather than be refused because of them. */
  force?: boolean;
  /** Why, for the audit trail. */
  reason: string;
}

export interface DeletedQueue {
  /** How many live or dead deliveries were cancelled. */
  cancelled: number;
}

export interface Delivery {
  /** Leases so far, and any tries before it was imported. */
  attempts: number;
  autoRedrives?: number;
  /** Of the last failure. */
  class?: string;
  /** It has a payload of its own. */
  corrected?: boolean;
  /** Its last correction was of it alone, and it has not failed since. */
  correctedByHand?: boolean;
  /** Of the last 16 bulk corrections that it has had. */
  correctionIds?: Array<string>;
  /** permanent, attempts_spent, gave_up, outcome_unknown, queue_full, waited_too_long or imported. */
  deadReason?: string;
  deadline?: Date;
  /** If delivered: acked, duplicate or resolved. If obsolete: unwanted or superseded. If expired: published_late, never_attempted, paused, retrying or no_time_to_retry. */
  endReason?: string;
  entity?: string;
  /** Its payload is gone, and all text that could quote it. */
  erased?: boolean;
  /** Of the last failure. */
  error?: string;
  /** While it is dead: the group of its class and error. */
  errorGroup?: string;
  eventId: string;
  finishedAt?: Date;
  firstAttemptAt?: Date;
  firstSeenAt: Date;
  /** Its handler has returned a value, which delivery/result gives. */
  hasResult?: boolean;
  id: string;
  /** The idempotency key. */
  key: string;
  /** Some attempt ended without a known outcome. */
  maybeSent: boolean;
  /** While it is pending or retrying. */
  nextAttemptAt?: Date;
  /** paused, cancelled or obsolete, if that was asked for during the running attempt. An ack overrides each, and a death overrides a pause. */
  noted?: string;
  orderKey?: string;
  /** From 1, which goes first, to 5. */
  priority: number;
  /** What the running attempt has last reported. Its texts are masked like error. */
  progress?: unknown;
  queue: string;
  /** By a person. */
  redrives: number;
  replaceKey?: string;
  /** It may have run between a backup and its restore, which the history cannot show. */
  restored?: boolean;
  /** Changes when it ends, is paused, redriven, corrected or erased, and not from one attempt to the next. */
  revision: string;
  state: string;
  /** The event that made it obsolete, by its debounce key or replace key. */
  supersededBy?: string;
  tenant?: string;
  /** Of its event. */
  topic?: string;
}

export interface DeliveryHeadersQuery {
  /** Why, for the audit trail. */
  reason?: string;
}

export interface DeliveryListQuery {
  /** Of the last failure. */
  class?: string;
  /** The next_cursor of the page before. */
  cursor?: string;
  entity?: string;
  eventId?: string;
  /** The idempotency key, or one that it had before a correction. */
  key?: string;
  /** The most items to return. Default: 100. */
  limit?: number;
  queue?: string;
  state?: 'pending' | 'retrying' | 'leased' | 'paused' | 'dead' | 'delivered' | 'obsolete' | 'expired' | 'cancelled' | 'dismissed';
  tenant?: string;
}

export interface DeliveryPayloadQuery {
  /** Why, for the audit trail. */
  reason?: string;
}

export interface DeliveryRecord {
  /** Leases so far, and any tries before it was imported. */
  attempts: number;
  autoRedrives?: number;
  /** Of the last failure. */
  class?: string;
  /** It has a payload of its own. */
  corrected?: boolean;
  /** Its last correction was of it alone, and it has not failed since. */
  correctedByHand?: boolean;
  /** Of the last 16 bulk corrections that it has had. */
  correctionIds?: Array<string>;
  /** permanent, attempts_spent, gave_up, outcome_unknown, queue_full, waited_too_long or imported. */
  deadReason?: string;
  deadline?: Date;
  /** If delivered: acked, duplicate or resolved. If obsolete: unwanted or superseded. If expired: published_late, never_attempted, paused, retrying or no_time_to_retry. */
  endReason?: string;
  entity?: string;
  /** Its payload is gone, and all text that could quote it. */
  erased?: boolean;
  /** Of the last failure. */
  error?: string;
  /** While it is dead: the group of its class and error. */
  errorGroup?: string;
  eventId: string;
  finishedAt?: Date;
  firstAttemptAt?: Date;
  firstSeenAt: Date;
  /** Its handler has returned a value, which delivery/result gives. */
  hasResult?: boolean;
  /** The last 100 attempts, oldest first. */
  history: Array<Attempt>;
  id: string;
  /** The idempotency key. */
  key: string;
  /** The last thing that an operator did to it. */
  lastChange?: AuditEntry;
  /** Some attempt ended without a known outcome. */
  maybeSent: boolean;
  /** While it is pending or retrying. */
  nextAttemptAt?: Date;
  /** paused, cancelled or obsolete, if that was asked for during the running attempt. An ack overrides each, and a death overrides a pause. */
  noted?: string;
  orderKey?: string;
  /** From 1, which goes first, to 5. */
  priority: number;
  /** What the running attempt has last reported. Its texts are masked like error. */
  progress?: unknown;
  queue: string;
  /** By a person. */
  redrives: number;
  replaceKey?: string;
  /** It may have run between a backup and its restore, which the history cannot show. */
  restored?: boolean;
  /** Changes when it ends, is paused, redriven, corrected or erased, and not from one attempt to the next. */
  revision: string;
  /** Where its last failure was thrown, if the worker has said so. It is masked like error. */
  stack?: string;
  state: string;
  /** The event that made it obsolete, by its debounce key or replace key. */
  supersededBy?: string;
  tenant?: string;
  /** Of its event. */
  topic?: string;
  /** While it is live, and if it is dead, obsolete or expired. */
  why?: Why;
}

export interface DeliveryRef {
  id: string;
  queue: string;
  /** With duplicate: where it stands now, unless retention has removed it. */
  state?: string;
}

export interface DeliveryResult {
  /** Of the last failure, unless it was delivered. */
  class?: string;
  /** Of the same. */
  error?: string;
  /** While an attempt is running, what that has last reported. */
  progress?: unknown;
  /** The bytes that came with the ack, if any did. */
  result?: unknown;
  /** Why there is no result although there may have been one: it could not be kept, or was erased. */
  resultError?: string;
  state: string;
}

export interface DeliveryResultQuery {
  /** Why, for the audit trail. */
  reason?: string;
  /** How long to wait for the delivery to end or die, up to 60s. Default: 0s. */
  wait?: Duration;
}

export interface Destination {
  /** RabbitMQ only. Default: straight to the queue. */
  exchange?: string;
  /** Of a connector in the server's config file. */
  name: string;
  /** For a push, up to 10m. Unless it is set below its default of 15s, a message that has been handed over may take 10m more to be confirmed. */
  timeout?: string;
  /** The broker's queue, stream or topic; with exchange, the routing key. Not for SMTP. */
  to?: string;
}

export interface DestinationChange {
  /** RabbitMQ only. Default: straight to the queue. */
  exchange?: string;
  /** Of a connector in the server's config file. */
  name?: string;
  /** For a push, up to 10m. Unless it is set below its default of 15s, a message that has been handed over may take 10m more to be confirmed. */
  timeout?: Duration;
  /** The broker's queue, stream or topic; with exchange, the routing key. Not for SMTP. */
  to?: string;
}

export interface DismissRequest {
  /** Of the last failure. */
  class?: string;
  deadAfter?: Date | string;
  deadBefore?: Date | string;
  deliveryIds?: ReadonlyArray<string>;
  entity?: string;
  /** As dlq/groups gives it. */
  errorGroup?: string;
  eventId?: string;
  /** The most to dismiss, up to 100000. Required unless delivery_ids or event_id is given. */
  limit?: number;
  /** Whether some attempt ended without a known outcome. */
  maybeSent?: boolean;
  /** Where the route names no queue. Default: all that the token reaches. */
  queues?: ReadonlyArray<string>;
  /** Why, for the audit trail. */
  reason: string;
  tenant?: string;
  /** Of the event. It may be a pattern. */
  topic?: string;
}

export interface Dismissed {
  dismissed: number;
}

export interface DlqGroupsQuery {
  /** Of the last failure. */
  class?: string;
  /** The next_cursor of the page before. */
  cursor?: string;
  deadAfter?: Date | string;
  deadBefore?: Date | string;
  deliveryIds?: ReadonlyArray<string>;
  entity?: string;
  /** As dlq/groups gives it. */
  errorGroup?: string;
  eventId?: string;
  /** The most items to return. Default: 100. */
  limit?: number;
  /** Whether some attempt ended without a known outcome. */
  maybeSent?: boolean;
  /** Where the route names no queue. Default: all that the token reaches. */
  queues?: ReadonlyArray<string>;
  tenant?: string;
  /** Of the event. It may be a pattern. */
  topic?: string;
}

export interface DlqListQuery {
  /** Of the last failure. */
  class?: string;
  /** The next_cursor of the page before. */
  cursor?: string;
  deadAfter?: Date | string;
  deadBefore?: Date | string;
  deliveryIds?: ReadonlyArray<string>;
  entity?: string;
  /** As dlq/groups gives it. */
  errorGroup?: string;
  eventId?: string;
  /** The most items to return. Default: 100. */
  limit?: number;
  /** Whether some attempt ended without a known outcome. */
  maybeSent?: boolean;
  /** Begin with the longest dead, as a redrive does. */
  oldestFirst?: boolean;
  /** Where the route names no queue. Default: all that the token reaches. */
  queues?: ReadonlyArray<string>;
  tenant?: string;
  /** Of the event. It may be a pattern. */
  topic?: string;
}

export interface Effect {
  /** If it was applied with one. */
  result?: unknown;
  /** fresh: go ahead. unknown: it is yours, but an earlier holder vanished, and it may have happened. busy: another lease has it; release, and come back. applied: it has happened. */
  state: string;
}

export interface EraseRequest {
  /** In the place of id: all events about this entity. */
  entity?: string;
  /** An event's id. */
  id?: string;
  /** Why, for the audit trail. */
  reason: string;
}

export interface Erased {
  cancelled: number;
  /** How many of them had a payload until now. */
  erased: number;
  /** How many matched, those that were erased before included. */
  events: number;
  /** Deliveries whose attempt is running. Each is cancelled unless that is acked. */
  noted: number;
}

export interface ErrorCount {
  count: number;
  /** One that has it. */
  deliveryId: string;
  /** Selects them. */
  errorGroup: string;
  /** How they begin, with # for each word that has a digit or an @. */
  text: string;
}

export interface ErrorGroup {
  /** Empty for those that never failed, and gave up after releases. */
  class: string;
  count: number;
  /** The one that was published last. */
  deliveryId: string;
  /** How their errors begin, with # for each word that has a digit or an @. */
  error: string;
  /** Selects them. The same error always has the same one. */
  errorGroup: string;
  /** How many of them may have had their effect. */
  maybeSent: number;
  newestAt: Date;
  /** When it began: the first death among them. */
  oldestAt: Date;
  queues: Array<string>;
  /** How many of them died in the last 5m. While there are any, it may still be growing. */
  recent: number;
  /** Where the error of that one was thrown. */
  stack?: string;
}

export interface Event {
  /** Accept the event even if no queue subscribes to its topic. */
  allowUnrouted?: boolean;
  /** No attempt starts from then on, and deliveries that still wait are expired. One that has passed is accepted. */
  deadline?: Date | string;
  /** Waits for newer events with the same key, and sends only the last. Not with delay or run_at. */
  debounce?: Debounce;
  /** Holds the deliveries back, for up to 366d. */
  delay?: Duration;
  /** What the event is about, such as shipment:42, for finding it again. */
  entity?: string;
  /** Text that travels beside the payload, and is guarded and erased like it. Up to 256 names, and 64 KiB as JSON. */
  headers?: Record<string, string>;
  /** Up to 255 bytes of printable UTF-8. Sending it again publishes nothing new. Default: a fresh, time-ordered id. */
  id?: string;
  /** Within a queue, deliveries with one key run one at a time, in publish order. */
  orderKey?: string;
  /** Any JSON value, up to 1 MiB. Its bytes are kept exactly. */
  payload: unknown;
  /** 1 goes first. One lease in ten goes to lower priorities. Default: 3. */
  priority?: number;
  /** Names the subscribers outright, whatever the topic. */
  queues?: ReadonlyArray<string>;
  /** In each of its queues, ends the waiting, paused and dead deliveries of earlier events with this key as obsolete. One that is running may finish, and is not retried. */
  replaceKey?: string;
  /** Holds the deliveries back until then. Not with delay. */
  runAt?: Date | string;
  /** Whose work it is: a customer, an account or an API key. Tenants take turns, and fail apart. Up to 255 bytes of printable UTF-8. */
  tenant?: string;
  /** A dotted name that finds the subscribers. */
  topic?: string;
  /** A W3C trace context, which reaches workers and webhooks. Default: the request's header of that name. */
  traceparent?: string;
  /** Goes with traceparent. One of over 512 bytes is dropped. */
  tracestate?: string;
}

export interface EventGetQuery {
  /** The event's id. */
  id: string;
}

export interface EventRecord {
  deliveries: Array<Delivery>;
  entity?: string;
  id: string;
  publishedAt: Date;
  /** Deliveries that have ended, and have been removed after their queues' retention. */
  removed?: Array<DeliveryRef>;
  tenant?: string;
  topic?: string;
}

export interface Extend {
  /** Counted from now, and capped by the queue's timeout. Default: the queue's lease. */
  lease?: Duration;
  /** Any JSON value, up to 1 KiB. A number from 0 to 100, or an object with done and total, is shown as a bar. One that is too large is dropped, and the lease is still extended. */
  progress?: unknown;
  receipt: string;
}

export interface ExtendItem {
  /** Counted from now, and capped by the queue's timeout. Default: the queue's lease. */
  lease?: Duration;
  op: 'extend';
  /** Any JSON value, up to 1 KiB. A number from 0 to 100, or an object with done and total, is shown as a bar. One that is too large is dropped, and the lease is still extended. */
  progress?: unknown;
  receipt: string;
}

export interface FinishRequest {
  /** false says that it has not happened. If that is in doubt, do not finish. */
  applied: boolean;
  /** Names the effect within its queue. Up to 255 bytes of printable UTF-8. */
  key: string;
  receipt: string;
  /** With applied: any JSON value, up to 1 MiB, for those who begin it later. */
  result?: unknown;
}

export interface Finished {
  /** Whether the effect now stands as applied, by this report or another. */
  applied: boolean;
}

export interface Grant {
  /** How long it is good, from when it is made. Default: until it is revoked. */
  expiresIn?: Duration;
  /** The actor in the audit trail. Letters, digits, '.', '_' and '-', up to 128. */
  name: string;
  /** The only queues that it reaches. */
  queues?: ReadonlyArray<string>;
  /** The most calls on each node, such as 100/s. Each event of a batch counts, and settling never does. Default: no limit. */
  rate?: string;
  /** retry and reveal include read, operate includes retry, and admin includes all. */
  scopes: ReadonlyArray<'publish' | 'work' | 'read' | 'retry' | 'operate' | 'reveal' | 'admin'>;
  /** The only tenants whose work it reaches. It learns nothing of any other. Not with the scopes work and admin. */
  tenants?: ReadonlyArray<string>;
  /** Patterns of the only topics that it may publish on, whoever subscribes, or subscribe its queues to. */
  topics?: ReadonlyArray<string>;
}

export interface Group {
  /** Empty for those that never failed, and gave up after releases. */
  class: string;
  count: number;
  /** The five commonest. */
  errors: Array<ErrorCount>;
  /** How many of them may have had their effect. */
  maybeSent: number;
  newestAt: Date;
  /** How long the first to die has been dead. */
  oldestAge: string;
  oldestAt: Date;
}

export interface ImportRequest {
  items: ReadonlyArray<DeadLetter>;
  /** Why, for the audit trail. */
  reason: string;
}

export interface Imported {
  deliveryId?: string;
  /** In place of the rest. */
  error?: Problem;
  /** new; again, if its delivery is dead again; known; or live, if its delivery has yet to end, so that it must be offered again. */
  result?: string;
}

export interface Lease {
  /** Numbers the delivery's leases from 1, and never restarts. */
  attempt: number;
  /** An operator has replaced the payload. */
  corrected?: boolean;
  /** After it the work is worthless. This attempt may still finish. */
  deadline?: Date;
  deliveryId: string;
  entity?: string;
  eventId: string;
  /** Those of the event, if it has any. */
  headers?: Record<string, string>;
  /** The idempotency key: the same on every attempt and redrive. */
  key: string;
  leaseUntil: Date;
  /** An earlier attempt ended without a known outcome, so the effect may have happened. */
  maybeSent: boolean;
  /** The bytes that were published. */
  payload: unknown;
  /** If its publisher gave one. */
  priority?: number;
  queue: string;
  /** Proves the lease to ack, nack, extend and release. */
  receipt: string;
  tenant?: string;
  /** As far as heartbeats can stretch this attempt. */
  timeoutAt: Date;
  topic?: string;
  /** The publisher's W3C trace context, or that of this attempt's span if the server exports spans. */
  traceparent?: string;
  tracestate?: string;
}

export interface Leases {
  items: Array<Lease>;
  /** The server's time, if there are items. Count their times from it, and the worker's own clock does not matter. */
  now?: Date;
}

export interface ListAlert {
  items: Array<Alert>;
  /** Present if there is more. */
  nextCursor?: string;
}

export interface ListAuditEntry {
  items: Array<AuditEntry>;
  /** Present if there is more. */
  nextCursor?: string;
}

export interface ListConnector {
  items: Array<Connector>;
  /** Present if there is more. */
  nextCursor?: string;
}

export interface ListDelivery {
  items: Array<Delivery>;
  /** Present if there is more. */
  nextCursor?: string;
}

export interface ListErrorGroup {
  items: Array<ErrorGroup>;
  /** Present if there is more. */
  nextCursor?: string;
}

export interface ListGroup {
  items: Array<Group>;
  /** Present if there is more. */
  nextCursor?: string;
}

export interface ListProvider {
  items: Array<Provider>;
  /** Present if there is more. */
  nextCursor?: string;
}

export interface ListQueue {
  items: Array<Queue>;
  /** Present if there is more. */
  nextCursor?: string;
}

export interface ListRedrive {
  items: Array<Redrive>;
  /** Present if there is more. */
  nextCursor?: string;
}

export interface ListSchedule {
  items: Array<Schedule>;
  /** Present if there is more. */
  nextCursor?: string;
}

export interface ListSource {
  items: Array<Source>;
  /** Present if there is more. */
  nextCursor?: string;
}

export interface ListTenant {
  items: Array<Tenant>;
  /** Present if there is more. */
  nextCursor?: string;
}

export interface ListToken {
  items: Array<Token>;
  /** Present if there is more. */
  nextCursor?: string;
}

export interface Nack {
  /** Why it happened: a short label such as invalid_phone. Cut to 128 bytes. Default: error. */
  class?: string;
  /** Text for a person. Cleaned and cut to 4 KiB. Without the scope reveal, its e-mail addresses and long numbers are masked. */
  error?: string;
  /** How the failure is treated. Default: transient. */
  kind?: 'transient' | 'unavailable' | 'throttled' | 'permanent';
  /** The effect may have happened all the same. */
  maybeSent?: boolean;
  receipt: string;
  /** A floor under the next wait. */
  retryAfter?: Duration;
  /** The top of the stack where it was thrown. Cut to 2 KiB, and masked like error. It has no part in grouping. */
  stack?: string;
}

export interface NackItem {
  /** Why it happened: a short label such as invalid_phone. Cut to 128 bytes. Default: error. */
  class?: string;
  /** Text for a person. Cleaned and cut to 4 KiB. Without the scope reveal, its e-mail addresses and long numbers are masked. */
  error?: string;
  /** How the failure is treated. Default: transient. */
  kind?: 'transient' | 'unavailable' | 'throttled' | 'permanent';
  /** The effect may have happened all the same. */
  maybeSent?: boolean;
  op: 'nack';
  receipt: string;
  /** A floor under the next wait. */
  retryAfter?: Duration;
  /** The top of the stack where it was thrown. Cut to 2 KiB, and masked like error. It has no part in grouping. */
  stack?: string;
}

export interface NewPayload {
  deliveryId: string;
  /** Any JSON value, up to 1 MiB. Its bytes are kept exactly. */
  payload: unknown;
  /** As a list gave it. If it is another by now, the item is refused as wrong_state. */
  revision: string;
}

export interface NewToken {
  createdAt: Date;
  createdBy: string;
  expiresAt?: Date;
  /** How long it is good, from when it is made. Default: until it is revoked. */
  expiresIn?: string;
  /** The actor in the audit trail. Letters, digits, '.', '_' and '-', up to 128. */
  name: string;
  /** The only queues that it reaches. */
  queues?: Array<string>;
  /** The most calls on each node, such as 100/s. Each event of a batch counts, and settling never does. Default: no limit. */
  rate?: string;
  /** retry and reveal include read, operate includes retry, and admin includes all. */
  scopes: Array<'publish' | 'work' | 'read' | 'retry' | 'operate' | 'reveal' | 'admin'>;
  /** What to send as the bearer token. No other answer shows it. */
  secret: string;
  /** The only tenants whose work it reaches. It learns nothing of any other. Not with the scopes work and admin. */
  tenants?: Array<string>;
  /** Patterns of the only topics that it may publish on, whoever subscribes, or subscribe its queues to. */
  topics?: Array<string>;
}

export type NoQuery = Record<string, never>;

export interface Pace {
  /** While it is down: of the last failure. */
  class?: string;
  learnedInFlight?: number;
  learnedRate?: string;
  /** While it is down, unless a probe is running. */
  nextProbeAt?: Date;
  /** After a throttle. */
  pausedUntil?: Date;
  /** It is healthy after an outage, and waiting work is being let back in. */
  recovering?: boolean;
  /** Unless it is healthy. */
  since?: Date;
  /** healthy, throttled or down. */
  state: string;
}

export interface PagerDuty {
  /** The integration key. Answers show it as (hidden), which keeps it when sent back with the same host. */
  routingKey: string;
  /** Default: error. */
  severity?: 'critical' | 'error' | 'warning' | 'info';
  /** For the whole call, up to 10m. Default: 15s. */
  timeout?: string;
  /** Default: https://events.pagerduty.com/v2/enqueue. An account in the EU has events.eu.pagerduty.com. */
  url?: string;
}

export interface PagerDutyChange {
  /** The integration key. Answers show it as (hidden), which keeps it when sent back with the same host. */
  routingKey?: string;
  /** Default: error. */
  severity?: 'critical' | 'error' | 'warning' | 'info';
  /** For the whole call, up to 10m. Default: 15s. */
  timeout?: Duration;
  /** Default: https://events.pagerduty.com/v2/enqueue. An account in the EU has events.eu.pagerduty.com. */
  url?: string;
}

export interface Point {
  /** When the step began. */
  at: Date;
  /** Those that began. */
  attempts: number;
  /** Deaths. */
  dead: number;
  delivered: number;
  expired: number;
  /** Attempts that failed or lost their lease, other than throttles. */
  failed: number;
  /** The longest that a delivery had been due when its attempt began. */
  longestWait: string;
  obsolete: number;
  /** New deliveries. */
  published: number;
  /** Those of the delivered that had failed before. */
  recovered: number;
  throttled: number;
}

export interface Problem {
  /** A stable name for the refusal, such as not_found. */
  code: string;
  /** The cause and the next step, for a person. */
  detail: string;
  /** The field at fault, such as retry.base or topics[2]. */
  field?: string;
  /** The HTTP status. Not on an item of a batch. */
  status?: number;
  /** The name of the HTTP status. Not on an item of a batch. */
  title?: string;
}

export interface Provider {
  /** Learn a rate from throttles, and hold work back during an outage. Default: true. */
  adaptive?: boolean;
  /** With rate: how many may start at once after a lull. Without it they are spaced evenly. */
  burst?: number;
  /** While it is down: of the last failure. */
  class?: string;
  /** In the answer to a probe or a reset: what that has done, for a person. */
  effect?: string;
  /** The waiting deliveries of its queues, due or not, while it is throttled, down or recovering. */
  held: number;
  inFlight: number;
  learnedInFlight?: number;
  learnedRate?: string;
  /** The server's config file declares it, so the API cannot set it. */
  managedByConfig?: boolean;
  /** The most attempts at once. Default: 64 for pushes, and any number for workers. */
  maxInFlight?: number;
  /** Letters, digits, '.', '_' and '-', up to 128. */
  name: string;
  /** While it is down, unless a probe is running. */
  nextProbeAt?: Date;
  /** After a throttle. */
  pausedUntil?: Date;
  /** Limits that hold for each tenant by itself, unless tenant/set gives it others. */
  perTenant?: TenantLimits;
  /** Up to 100 of its queues that are in trouble of their own. */
  queues?: Array<QueuePace>;
  /** The most attempts to start, such as 100/s or 600/m. Default: as many as it accepts. */
  rate?: string;
  /** It is healthy after an outage, and waiting work is being let back in. */
  recovering?: boolean;
  /** Unless it is healthy. */
  since?: Date;
  /** healthy, throttled or down. */
  state: string;
  /** If any of its tenants are in trouble of their own. */
  tenants?: TenantTrouble;
}

export interface ProviderListQuery {
  /** The next_cursor of the page before. */
  cursor?: string;
  /** The most items to return. Default: 100. */
  limit?: number;
}

export interface ProviderSettings {
  /** Learn a rate from throttles, and hold work back during an outage. Default: true. */
  adaptive?: boolean;
  /** With rate: how many may start at once after a lull. Without it they are spaced evenly. */
  burst?: number;
  /** The most attempts at once. Default: 64 for pushes, and any number for workers. */
  maxInFlight?: number;
  /** Letters, digits, '.', '_' and '-', up to 128. */
  name: string;
  /** Limits that hold for each tenant by itself, unless tenant/set gives it others. */
  perTenant?: TenantLimits;
  /** The most attempts to start, such as 100/s or 600/m. Default: as many as it accepts. */
  rate?: string;
  /** Put the settings that are left out back to their defaults. */
  replace?: boolean;
  /** Settings to put back to their defaults first, each with a dot after any object that it is in. */
  unset?: ReadonlyArray<string>;
}

export interface PublishResult {
  deliveries: Array<DeliveryRef>;
  /** The id was known; the deliveries are those of the first time. */
  duplicate: boolean;
  error?: Problem;
  id: string;
}

export interface Published {
  deliveries: Array<DeliveryRef>;
  /** The id was known; the deliveries are those of the first time. */
  duplicate: boolean;
  id: string;
}

export interface Push {
  connector?: Destination;
  pagerduty?: PagerDuty;
  /** With 'consumer', a broker is sent a wake-up and a webhook may answer 202. The delivery then stays leased until it is acked or nacked. Default: target. */
  settle?: 'target' | 'consumer';
  webhook?: Webhook;
}

export interface PushChange {
  connector?: DestinationChange;
  pagerduty?: PagerDutyChange;
  /** With 'consumer', a broker is sent a wake-up and a webhook may answer 202. The delivery then stays leased until it is acked or nacked. Default: target. */
  settle?: 'target' | 'consumer';
  webhook?: WebhookChange;
}

export interface Queue {
  alerts?: AlertSettings;
  /** Has the server redrive some dead deliveries by itself. */
  autoRedrive?: AutoRedrive;
  counts: Counts;
  /** How long a worker has before it must ack or extend: 1s to 12h. Default: 2m. */
  lease?: string;
  /** The server's config file declares it, so the API cannot set or delete it. */
  managedByConfig?: boolean;
  /** With so many live deliveries, a new event for the queue is refused as overloaded, or as on_full says. Default: no limit. */
  maxBacklog?: number;
  /** How often one delivery may be redriven: 0 to 1000. Default: 3. */
  maxRedrives?: number;
  /** A delivery that has been due for so long without being taken is dead: 1s to 366d. Default: no limit. */
  maxWait?: string;
  /** Letters, digits, '.', '_' and '-', up to 128. */
  name: string;
  /** What follows the death of a delivery with an order_key. 'hold' keeps those behind it waiting until a person has dealt with it. Default: continue. */
  onDeadHead?: 'continue' | 'hold';
  /** What becomes of a new event at max_backlog. 'dead' accepts it, and puts this queue's delivery into the DLQ. Default: refuse. */
  onFull?: 'refuse' | 'dead';
  /** What follows an attempt whose outcome is unknown. 'hold' sends the delivery to the DLQ. Default: retry. */
  onUnknown?: 'retry' | 'hold';
  /** pace is that of this queue alone, and not of its provider's other queues. */
  ownPace?: boolean;
  /** Of its provider, while that is throttled, down or recovering. */
  pace?: Pace;
  /** A paused queue accepts events and starts no attempt. */
  paused: boolean;
  /** The outside dependency behind the queue. Default: the queue's name. */
  provider?: string;
  /** Makes the server deliver. Without it, workers pull. */
  push?: Push;
  /** How long a delivery is kept once it has ended. The dead are kept whatever it says. Default: 30d. */
  retention?: string;
  retry?: Retry;
  /** What only SQS clients have a use for. */
  sqs?: SQSSettings;
  /** The longest that one attempt may hold its lease. Default: 1h, or lease if that is longer. */
  timeout?: string;
  /** Dotted names. '*' stands for one word, and a final '>' for one or more. */
  topics?: Array<string>;
}

export interface QueueDlqGroupsQuery {
  /** Of the last failure. */
  class?: string;
  /** The next_cursor of the page before. */
  cursor?: string;
  deadAfter?: Date | string;
  deadBefore?: Date | string;
  deliveryIds?: ReadonlyArray<string>;
  entity?: string;
  /** As dlq/groups gives it. */
  errorGroup?: string;
  eventId?: string;
  /** The most items to return. Default: 100. */
  limit?: number;
  /** Whether some attempt ended without a known outcome. */
  maybeSent?: boolean;
  /** Where the route names no queue. Default: all that the token reaches. */
  queues?: ReadonlyArray<string>;
  tenant?: string;
  /** Of the event. It may be a pattern. */
  topic?: string;
}

export interface QueueDlqListQuery {
  /** Of the last failure. */
  class?: string;
  /** The next_cursor of the page before. */
  cursor?: string;
  deadAfter?: Date | string;
  deadBefore?: Date | string;
  deliveryIds?: ReadonlyArray<string>;
  entity?: string;
  /** As dlq/groups gives it. */
  errorGroup?: string;
  eventId?: string;
  /** The most items to return. Default: 100. */
  limit?: number;
  /** Whether some attempt ended without a known outcome. */
  maybeSent?: boolean;
  /** Begin with the longest dead, as a redrive does. */
  oldestFirst?: boolean;
  /** Where the route names no queue. Default: all that the token reaches. */
  queues?: ReadonlyArray<string>;
  tenant?: string;
  /** Of the event. It may be a pattern. */
  topic?: string;
}

export interface QueueListQuery {
  /** The next_cursor of the page before. */
  cursor?: string;
  /** The most items to return. Default: 100. */
  limit?: number;
}

export interface QueuePace {
  /** While it is down: of the last failure. */
  class?: string;
  learnedInFlight?: number;
  learnedRate?: string;
  /** While it is down, unless a probe is running. */
  nextProbeAt?: Date;
  /** After a throttle. */
  pausedUntil?: Date;
  queue: string;
  /** It is healthy after an outage, and waiting work is being let back in. */
  recovering?: boolean;
  /** Unless it is healthy. */
  since?: Date;
  /** healthy, throttled or down. */
  state: string;
}

export interface QueueSettings {
  alerts?: AlertSettings;
  /** Has the server redrive some dead deliveries by itself. */
  autoRedrive?: AutoRedriveChange;
  /** How long a worker has before it must ack or extend: 1s to 12h. Default: 2m. */
  lease?: Duration;
  /** With so many live deliveries, a new event for the queue is refused as overloaded, or as on_full says. Default: no limit. */
  maxBacklog?: number;
  /** How often one delivery may be redriven: 0 to 1000. Default: 3. */
  maxRedrives?: number;
  /** A delivery that has been due for so long without being taken is dead: 1s to 366d. Default: no limit. */
  maxWait?: Duration;
  /** Letters, digits, '.', '_' and '-', up to 128. */
  name: string;
  /** What follows the death of a delivery with an order_key. 'hold' keeps those behind it waiting until a person has dealt with it. Default: continue. */
  onDeadHead?: 'continue' | 'hold';
  /** What becomes of a new event at max_backlog. 'dead' accepts it, and puts this queue's delivery into the DLQ. Default: refuse. */
  onFull?: 'refuse' | 'dead';
  /** What follows an attempt whose outcome is unknown. 'hold' sends the delivery to the DLQ. Default: retry. */
  onUnknown?: 'retry' | 'hold';
  /** The outside dependency behind the queue. Default: the queue's name. */
  provider?: string;
  /** Makes the server deliver. Without it, workers pull. */
  push?: PushChange;
  /** Put the settings that are left out back to their defaults. */
  replace?: boolean;
  /** How long a delivery is kept once it has ended. The dead are kept whatever it says. Default: 30d. */
  retention?: Duration;
  retry?: Retry;
  /** What only SQS clients have a use for. */
  sqs?: SQSSettings;
  /** The longest that one attempt may hold its lease. Default: 1h, or lease if that is longer. */
  timeout?: Duration;
  /** Dotted names. '*' stands for one word, and a final '>' for one or more. */
  topics?: ReadonlyArray<string>;
  /** Settings to put back to their defaults first, each with a dot after any object that it is in. */
  unset?: ReadonlyArray<string>;
}

export interface Redrive {
  /** Who applied it, or else who planned it. */
  actor: string;
  /** The queue's auto_redrive started it. */
  automatic?: boolean;
  /** Release this many, and at least one of each queue, and the rest once they are delivered. Stop if one spends an attempt. */
  canary?: number;
  /** The queues in which a canary is still out. Not in a list. */
  canaryWaitsIn?: Array<string>;
  cancelled: number;
  /** How many of each class it selected, for the 20 commonest. */
  classes?: Record<string, number>;
  delivered: number;
  /** Of the delivered, those that an earlier attempt had done. */
  duplicate: number;
  /** Among the failed: those whose deadline came first. */
  expired: number;
  /** Ended in any other way, or have spent an attempt and are being retried. */
  failed: number;
  /** If it has stopped by itself: one of the failures that stopped it. Not in a list. */
  failure?: RedriveFailure;
  id: string;
  /** It is running, and the rest wait for its canary. */
  inCanary?: boolean;
  /** Among the skipped: those whose deadline had passed. */
  late: number;
  limit?: number;
  /** How many of the selected may have had their effect. */
  maybeSent: number;
  /** More match than the limit allowed. */
  more?: boolean;
  obsolete: number;
  /** Those of its queues that are paused, while it has work for them. Not in a list. */
  pausedQueues?: Array<string>;
  plannedBy: string;
  /** The reason of who planned it. */
  plannedFor: string;
  /** Empty if it is of several. */
  queue: string;
  /** How many of each queue it selected. */
  queues?: Record<string, number>;
  /** Release no faster than this, such as 100/s, 600/m or 1000/h. */
  rate?: string;
  /** That of its actor. */
  reason: string;
  refused: Refused;
  released: number;
  /** Among the failed: those that are being retried. */
  retrying: number;
  selected: number;
  /** As it was given, with the first 20 of its delivery_ids. */
  selector: Selector;
  /** Selected, and no longer fit to be released when their turn came. */
  skipped: number;
  /** When it was applied, or else planned. */
  startedAt: Date;
  /** planned, running, done (all that it released have finished) or stopped. */
  state: string;
  /** operator, canary_failed, too_many_failed, plan_expired or restored. */
  stopCause?: string;
  /** Stop once more than this share have spent an attempt, of at least ten that have had one. It starts with ten, and widens as they succeed. */
  stopIfFailing?: number;
  /** Released, and still live. */
  unfinished: number;
}

export interface RedriveFailure {
  class: string;
  deliveryId: string;
  error: string;
  queue: string;
}

export interface RedriveListQuery {
  /** The next_cursor of the page before. */
  cursor?: string;
  /** The most items to return. Default: 100. */
  limit?: number;
}

export interface RedriveRequest {
  /** Release this many, and at least one of each queue, and the rest once they are delivered. Stop if one spends an attempt. */
  canary?: number;
  /** Of the last failure. */
  class?: string;
  deadAfter?: Date | string;
  deadBefore?: Date | string;
  deliveryIds?: ReadonlyArray<string>;
  /** Only select. The plan can be applied within 24h. */
  dryRun?: boolean;
  entity?: string;
  /** As dlq/groups gives it. */
  errorGroup?: string;
  eventId?: string;
  /** Sending it again returns the same redrive. */
  id?: string;
  /** The most to select, up to 100000. Required unless delivery_ids or event_id is given. */
  limit?: number;
  /** Whether some attempt ended without a known outcome. */
  maybeSent?: boolean;
  /** Where the route names no queue. Default: all that the token reaches. */
  queues?: ReadonlyArray<string>;
  /** Release no faster than this, such as 100/s, 600/m or 1000/h. */
  rate?: string;
  /** Why, for the audit trail. */
  reason: string;
  /** Stop once more than this share have spent an attempt, of at least ten that have had one. It starts with ten, and widens as they succeed. */
  stopIfFailing?: number;
  tenant?: string;
  /** Of the event. It may be a pattern. */
  topic?: string;
}

export interface Refused {
  pastDeadline: number;
  /** They have been redriven max_redrives times. */
  redriveLimit: number;
}

export interface Release {
  /** How long until it is due again. Default: 0s. */
  delay?: Duration;
  /** The work had been started, and may have had its effect. */
  maybeSent?: boolean;
  receipt: string;
}

export interface ReleaseItem {
  /** How long until it is due again. Default: 0s. */
  delay?: Duration;
  /** The work had been started, and may have had its effect. */
  maybeSent?: boolean;
  op: 'release';
  receipt: string;
}

export interface ReplayRequest {
  /** Also if it has used its max_redrives, is past its deadline, or ended in any other way, delivered included. */
  force?: boolean;
  /** Why, for the audit trail. */
  reason: string;
}

export interface RescheduleRequest {
  /** Takes the place of the old one. It is required if that would have passed by then. */
  deadline?: Date | string;
  /** In the place of run_at: how long from now. 0s is at once. */
  delay?: Duration;
  /** The event's id. */
  id: string;
  /** Why, for the audit trail. */
  reason?: string;
  /** When they are due, up to 366d from now. */
  runAt?: Date | string;
}

export interface Rescheduled {
  rescheduled: number;
}

export interface ResultsCorrectResult {
  items: Array<CorrectResult>;
}

export interface ResultsImported {
  items: Array<Imported>;
}

export interface ResultsPublishResult {
  items: Array<PublishResult>;
}

export interface ResultsSettled {
  items: Array<Settled>;
}

export interface Retry {
  /** The first backoff. It doubles up to max, and each wait is drawn from its upper half. Default: 2s. */
  base?: Duration;
  /** Overrides for failures of one class, such as http_404. */
  byClass?: Record<string, ClassRetry>;
  /** No retry is planned later than this after the first attempt. Default: 24h. */
  giveUpAfter?: Duration;
  /** The longest backoff. Default: 15m, or base if that is longer. */
  max?: Duration;
  /** Failures before the DLQ, up to 10000. Throttles do not count. Default: 12. */
  maxAttempts?: number;
}

export interface RevealRequest {
  items: ReadonlyArray<Version>;
  /** Why, for the audit trail. */
  reason: string;
}

export interface RevealedHeaders {
  headers: Record<string, string>;
}

export interface RevealedPayload {
  /** In the place of payload. */
  error?: Problem;
  /** Its bytes, exactly. */
  payload?: unknown;
}

export interface RevealedPayloads {
  /** For the first of the request's, in order: as many as 4 MiB hold. Ask again for the rest. */
  items: Array<RevealedPayload>;
}

export interface SQSSettings {
  /** Those of byQueue, up to 10. */
  allowedSources?: ReadonlyArray<string>;
  /** In a FIFO queue, a message without a deduplication id has the SHA-256 of its body. */
  contentDeduplication?: boolean;
  /** The queue from which SQS clients receive this one's dead deliveries. */
  deadLetterQueue?: string;
  /** Default: queue. */
  deduplicationScope?: 'queue' | 'messageGroup';
  /** For a message that is sent without one, up to 15m. */
  delay?: Duration;
  /** In bytes. Default: 1 MiB. */
  maxMessageSize?: number;
  /** Which queues may have this one as their dead-letter queue. Default: allowAll. */
  redrivePermission?: 'allowAll' | 'denyAll' | 'byQueue';
  /** Up to 50, with keys of 1 to 128 characters and values of up to 256. */
  tags?: Record<string, string>;
  /** Where SQS would apply its quota. Reknock has none. Default: perQueue. */
  throughputLimit?: 'perQueue' | 'perMessageGroupId';
  /** A receive that names no visibility timeout has one of 0, and not the lease. */
  visibleAtOnce?: boolean;
  /** For a receive that names none, up to 20s. */
  wait?: Duration;
}

export interface Schedule {
  /** The ticks that a resume sends at once. It is there while it is paused, and in the answer to that resume, but not in a list. */
  catchUp?: Array<string>;
  /** Five fields, six with seconds first, or a word such as @hourly. An answer has it empty if there is every. */
  cron: string;
  /** In the place of cron: the time between ticks, in whole seconds up to 366d. They fall on its multiples, counted from 1970 in UTC. */
  every?: string;
  lastSkippedAt?: Date;
  /** Of the last that was published. */
  lastTickAt?: Date;
  /** The server's config file declares it, so the API cannot set or delete it. */
  managedByConfig?: boolean;
  /** Which of the ticks to publish that are 5s late, after downtime or a pause. 'all' is the newest 1000. Default: latest. */
  missed?: 'latest' | 'all' | 'skip';
  /** Letters, digits, '.', '_' and '-', up to 128. A tick's event has the id NAME@TIME. */
  name: string;
  /** Unless it is paused. */
  nextTickAt?: Date;
  /** With skip, a tick is skipped while a delivery of an earlier one is live. Default: allow. */
  overlap?: 'allow' | 'skip';
  paused: boolean;
  /** That of each tick's event. Default: 3. */
  priority?: number;
  /** Why the last tick did not reach all whom it was meant for. */
  problem?: string;
  /** Names the subscribers outright, whatever the topic. */
  queues?: Array<string>;
  /** Ticks that were not published. One gap adds 10000 at most. The audit trail says when and why. */
  skipped: number;
  /** That of each tick's event. */
  tenant?: string;
  /** An IANA name, such as America/New_York, for cron. Default: UTC. */
  timezone?: string;
  /** A dotted name that finds the subscribers at each tick. */
  topic?: string;
}

export interface ScheduleListQuery {
  /** The next_cursor of the page before. */
  cursor?: string;
  /** The most items to return. Default: 100. */
  limit?: number;
}

export interface SchedulePreviewQuery {
  /** Default: now. */
  after?: Date | string;
  /** Default: 10. */
  count?: number;
  /** As in schedule/set. */
  cron?: string;
  /** In the place of cron. */
  every?: Duration;
  /** Default: UTC. */
  timezone?: string;
}

export interface Selector {
  /** Of the last failure. */
  class?: string;
  deadAfter?: Date;
  deadBefore?: Date;
  deliveryIds?: Array<string>;
  entity?: string;
  /** As dlq/groups gives it. */
  errorGroup?: string;
  eventId?: string;
  /** Whether some attempt ended without a known outcome. */
  maybeSent?: boolean;
  /** Where the route names no queue. Default: all that the token reaches. */
  queues?: Array<string>;
  tenant?: string;
  /** Of the event. It may be a pattern. */
  topic?: string;
}

export interface SetScheduleRequest {
  /** Five fields, six with seconds first, or a word such as @hourly. An answer has it empty if there is every. */
  cron?: string;
  /** In the place of cron: the time between ticks, in whole seconds up to 366d. They fall on its multiples, counted from 1970 in UTC. */
  every?: Duration;
  /** Which of the ticks to publish that are 5s late, after downtime or a pause. 'all' is the newest 1000. Default: latest. */
  missed?: 'latest' | 'all' | 'skip';
  /** Letters, digits, '.', '_' and '-', up to 128. A tick's event has the id NAME@TIME. */
  name: string;
  /** With skip, a tick is skipped while a delivery of an earlier one is live. Default: allow. */
  overlap?: 'allow' | 'skip';
  /** Any JSON value, up to 1 MiB. Default: null. */
  payload?: unknown;
  /** That of each tick's event. Default: 3. */
  priority?: number;
  /** Names the subscribers outright, whatever the topic. */
  queues?: ReadonlyArray<string>;
  /** Put the settings that are left out back to their defaults. */
  replace?: boolean;
  /** That of each tick's event. */
  tenant?: string;
  /** An IANA name, such as America/New_York, for cron. Default: UTC. */
  timezone?: string;
  /** A dotted name that finds the subscribers at each tick. */
  topic?: string;
  /** Settings to put back to their defaults first, each with a dot after any object that it is in. */
  unset?: ReadonlyArray<string>;
}

export interface Settled {
  /** After an extend: the delivery has been cancelled, so stop the work and release it. An ack still counts. */
  cancelRequested?: boolean;
  /** Why the result or the progress was not kept. The rest has taken effect. */
  dropped?: string;
  /** In a batch, in place of the rest. */
  error?: Problem;
  /** After an extend. */
  leaseUntil?: Date;
  /** After a nack that will be retried. */
  nextAttemptAt?: Date;
  /** After an ack, a nack or a release. */
  state?: string;
}

export interface Settlements {
  items: ReadonlyArray<AckItem | NackItem | ExtendItem | ReleaseItem>;
}

export interface Source {
  /** While it is down. */
  error?: string;
  /** outbox, or the kind of its connector. */
  kind: string;
  name: string;
  /** Of the first message that is waiting to be taken in, or 0s. Where the broker does not say, it counts from when the source first saw one wait. */
  oldestAge: string;
  /** Messages that could not be published, and are kept there for a person. Counting stops at 10000. */
  setAside: number;
  /** The table, queue, stream or topic that has what was set aside. */
  setAsideIn: string;
  since: Date;
  /** starting, healthy or down. */
  state: string;
}

export interface SourceListQuery {
  /** The next_cursor of the page before. */
  cursor?: string;
  /** The most items to return. Default: 100. */
  limit?: number;
}

export interface Tenant {
  /** With rate: how many may start at once after a lull. */
  burst?: number;
  /** While it is down: of the last failure. */
  class?: string;
  dead: number;
  /** In the answer to an action: what that has done, for a person. */
  effect?: string;
  /** The same as waiting, while it is paused, throttled, down or recovering. */
  held: number;
  inFlight: number;
  learnedInFlight?: number;
  learnedRate?: string;
  /** Those that hold: its own, and otherwise the provider's per_tenant. */
  limits: TenantLimits;
  /** The most attempts at once. */
  maxInFlight?: number;
  /** While it is down, unless a probe is running. */
  nextProbeAt?: Date;
  paused: boolean;
  /** After a throttle. */
  pausedUntil?: Date;
  /** By default each queue is its own. */
  provider: string;
  /** The most attempts to start, such as 20/s. */
  rate?: string;
  /** It is healthy after an outage, and waiting work is being let back in. */
  recovering?: boolean;
  /** Unless it is healthy. */
  since?: Date;
  /** healthy, throttled or down. */
  state: string;
  tenant: string;
  /** Its pending and retrying deliveries, due or not. */
  waiting: number;
  /** How many leases it has in a turn. Default: 1. */
  weight?: number;
}

export interface TenantAction {
  /** By default each queue is its own. */
  provider: string;
  /** Why, for the audit trail. */
  reason: string;
  tenant: string;
}

export interface TenantGetQuery {
  /** By default each queue is its own. */
  provider: string;
  tenant: string;
}

export interface TenantLimits {
  /** With rate: how many may start at once after a lull. */
  burst?: number;
  /** The most attempts at once. */
  maxInFlight?: number;
  /** The most attempts to start, such as 20/s. */
  rate?: string;
}

export interface TenantListQuery {
  /** The next_cursor of the page before. */
  cursor?: string;
  /** Only those that are paused, throttled or down. */
  inTrouble?: boolean;
  /** The most items to return. Default: 100. */
  limit?: number;
  provider?: string;
  tenant?: string;
}

export interface TenantSettings {
  /** With rate: how many may start at once after a lull. */
  burst?: number;
  /** The most attempts at once. */
  maxInFlight?: number;
  /** By default each queue is its own. */
  provider: string;
  /** The most attempts to start, such as 20/s. */
  rate?: string;
  /** Put the settings that are left out back to their defaults. */
  replace?: boolean;
  tenant: string;
  /** Settings to put back to their defaults first, each with a dot after any object that it is in. */
  unset?: ReadonlyArray<string>;
  /** How many leases it has in a turn. Default: 1. */
  weight?: number;
}

export interface TenantTrouble {
  down: number;
  paused: number;
  throttled: number;
}

export interface Ticks {
  items: Array<string>;
}

export interface Token {
  createdAt: Date;
  createdBy: string;
  expiresAt?: Date;
  /** How long it is good, from when it is made. Default: until it is revoked. */
  expiresIn?: string;
  /** The actor in the audit trail. Letters, digits, '.', '_' and '-', up to 128. */
  name: string;
  /** The only queues that it reaches. */
  queues?: Array<string>;
  /** The most calls on each node, such as 100/s. Each event of a batch counts, and settling never does. Default: no limit. */
  rate?: string;
  /** retry and reveal include read, operate includes retry, and admin includes all. */
  scopes: Array<'publish' | 'work' | 'read' | 'retry' | 'operate' | 'reveal' | 'admin'>;
  /** The only tenants whose work it reaches. It learns nothing of any other. Not with the scopes work and admin. */
  tenants?: Array<string>;
  /** Patterns of the only topics that it may publish on, whoever subscribes, or subscribe its queues to. */
  topics?: Array<string>;
}

export interface TokenListQuery {
  /** The next_cursor of the page before. */
  cursor?: string;
  /** The most items to return. Default: 100. */
  limit?: number;
}

export interface Version {
  deliveryId: string;
  /** As a list gave it. If it is another by now, the item is refused as wrong_state. */
  revision: string;
}

export interface Webhook {
  /** Sent with every call. Answers show each value as (hidden), which keeps it when sent back with the same host. */
  headers?: Record<string, string>;
  /** Each is whsec_ and 24 to 64 bytes in base64, and each signs every call. Left out, the present ones are kept, or one is made and returned once. */
  secrets?: Array<string>;
  /** For the whole call, up to 10m. Default: 15s. */
  timeout?: string;
  /** A public HTTPS address, unless the server runs with --allow-target. Only an admin token is shown more than its host. */
  url: string;
}

export interface WebhookChange {
  /** Sent with every call. Answers show each value as (hidden), which keeps it when sent back with the same host. */
  headers?: Record<string, string>;
  /** Each is whsec_ and 24 to 64 bytes in base64, and each signs every call. Left out, the present ones are kept, or one is made and returned once. */
  secrets?: ReadonlyArray<string>;
  /** For the whole call, up to 10m. Default: 15s. */
  timeout?: Duration;
  /** A public HTTPS address, unless the server runs with --allow-target. Only an admin token is shown more than its host. */
  url?: string;
}

export interface Why {
  /** delayed, backing_off, paused, queue_paused, provider_down, provider_throttled, provider_limit, queue_down, queue_throttled, tenant_paused, tenant_down, tenant_throttled, tenant_limit, order, behind, due, running, auto_redrive, auto_redrives_spent, dead, obsolete or expired. More may be added. */
  cause: string;
  /** The same for a person. */
  text: string;
  /** If time is what it waits for. */
  until?: Date;
}

export interface Routes {
  'alert/list': { input: AlertListQuery; output: ListAlert };
  'audit/list': { input: AuditListQuery; output: ListAuditEntry };
  'chart/get': { input: ChartGetQuery; output: Chart };
  'connector/list': { input: ConnectorListQuery; output: ListConnector };
  'delivery/cancel': { input: Action; output: Delivery };
  'delivery/correct': { input: Correction; output: Delivery };
  'delivery/get': { input: NoQuery; output: DeliveryRecord };
  'delivery/headers': { input: DeliveryHeadersQuery; output: RevealedHeaders };
  'delivery/list': { input: DeliveryListQuery; output: ListDelivery };
  'delivery/pause': { input: Action; output: Delivery };
  'delivery/payload': { input: DeliveryPayloadQuery; output: unknown };
  'delivery/replay': { input: ReplayRequest; output: Delivery };
  'delivery/resolve': { input: Action; output: Delivery };
  'delivery/result': { input: DeliveryResultQuery; output: DeliveryResult };
  'delivery/resume': { input: Action; output: Delivery };
  'dlq/correct': { input: CorrectRequest; output: ResultsCorrectResult };
  'dlq/dismiss': { input: DismissRequest; output: Dismissed };
  'dlq/groups': { input: DlqGroupsQuery; output: ListErrorGroup };
  'dlq/list': { input: DlqListQuery; output: ListDelivery };
  'dlq/redrive': { input: RedriveRequest; output: Redrive };
  'dlq/reveal': { input: RevealRequest; output: RevealedPayloads };
  'event/cancel': { input: CancelEventRequest; output: CancelledEvent };
  'event/erase': { input: EraseRequest; output: Erased };
  'event/get': { input: EventGetQuery; output: EventRecord };
  'event/publish': { input: Event; output: Published };
  'event/publish-batch': { input: Batch; output: ResultsPublishResult };
  'event/reschedule': { input: RescheduleRequest; output: Rescheduled };
  'once/begin': { input: BeginRequest; output: Effect };
  'once/finish': { input: FinishRequest; output: Finished };
  'provider/get': { input: NoQuery; output: Provider };
  'provider/list': { input: ProviderListQuery; output: ListProvider };
  'provider/probe': { input: Action; output: Provider };
  'provider/reset': { input: Action; output: Provider };
  'provider/set': { input: ProviderSettings; output: Provider };
  'queue/ack': { input: Ack; output: Settled };
  'queue/consume': { input: ConsumeRequest; output: Leases };
  'queue/delete': { input: DeleteQueueRequest; output: DeletedQueue };
  'queue/dlq/adopt': { input: AdoptRequest; output: Adopted };
  'queue/dlq/dismiss': { input: DismissRequest; output: Dismissed };
  'queue/dlq/groups': { input: QueueDlqGroupsQuery; output: ListGroup };
  'queue/dlq/import': { input: ImportRequest; output: ResultsImported };
  'queue/dlq/list': { input: QueueDlqListQuery; output: ListDelivery };
  'queue/dlq/redrive': { input: RedriveRequest; output: Redrive };
  'queue/extend': { input: Extend; output: Settled };
  'queue/get': { input: NoQuery; output: Queue };
  'queue/list': { input: QueueListQuery; output: ListQueue };
  'queue/nack': { input: Nack; output: Settled };
  'queue/pause': { input: Action; output: Queue };
  'queue/release': { input: Release; output: Settled };
  'queue/resume': { input: Action; output: Queue };
  'queue/set': { input: QueueSettings; output: Queue };
  'queue/settle': { input: Settlements; output: ResultsSettled };
  'redrive/apply': { input: Action; output: Redrive };
  'redrive/get': { input: NoQuery; output: Redrive };
  'redrive/list': { input: RedriveListQuery; output: ListRedrive };
  'redrive/stop': { input: Action; output: Redrive };
  'schedule/delete': { input: Action; output: Schedule };
  'schedule/get': { input: NoQuery; output: Schedule };
  'schedule/list': { input: ScheduleListQuery; output: ListSchedule };
  'schedule/pause': { input: Action; output: Schedule };
  'schedule/preview': { input: SchedulePreviewQuery; output: Ticks };
  'schedule/resume': { input: Action; output: Schedule };
  'schedule/run': { input: Action; output: Published };
  'schedule/set': { input: SetScheduleRequest; output: Schedule };
  'source/list': { input: SourceListQuery; output: ListSource };
  'tenant/get': { input: TenantGetQuery; output: Tenant };
  'tenant/list': { input: TenantListQuery; output: ListTenant };
  'tenant/pause': { input: TenantAction; output: Tenant };
  'tenant/probe': { input: TenantAction; output: Tenant };
  'tenant/reset': { input: TenantAction; output: Tenant };
  'tenant/resume': { input: TenantAction; output: Tenant };
  'tenant/set': { input: TenantSettings; output: Tenant };
  'token/create': { input: Grant; output: NewToken };
  'token/list': { input: TokenListQuery; output: ListToken };
  'token/revoke': { input: Action; output: Token };
}
