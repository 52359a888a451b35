export * from './common.js';
export type { Handler } from './handling.js';
export type { Logger } from './log.js';
export {
  Failure,
  type FailureOptions,
  type Kind,
  Obsolete,
  Permanent,
  Postpone,
  Throttled,
  Transient,
  Unavailable,
} from './outcome.js';
export { Reknock, type ReknockOptions, type Typed } from './reknock.js';
export { type StatusOptions, throwForStatus } from './response.js';
export { Aborted } from './settlement.js';
export type { HandlerOf, WorkOf } from './typed-work.js';
export type { WakeUp } from './wake.js';
export { verifyWebhook } from './webhook-node.js';
export type { Work } from './work.js';
export type { WakeOptions, Worker, WorkOptions } from './worker.js';
