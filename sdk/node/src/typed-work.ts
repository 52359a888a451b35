import { type Contract, payloadOf, type QueueName, queueOf, type TopicsOf } from './contract.js';
import type { Handler } from './handling.js';
import { Permanent } from './outcome.js';
import type { Reknock } from './reknock.js';
import { type InputOf, type Issue, type OutputOf, placeOf, type Schema } from './schema.js';
import type { WakeUp } from './wake.js';
import type { Work } from './work.js';
import type { WakeOptions, Worker, WorkOptions } from './worker.js';

/** What a handler of a queue is given. If the queue has topics, `topic` tells which payload it is. */
export type WorkOf<C extends Contract, Q extends QueueName<C>> = C['queues'][Q] extends { payload: Schema }
  ? Work<OutputOf<C['queues'][Q]['payload']>>
  : { [T in TopicsOf<C, Q>]: Work<OutputOf<C['topics'][T]>> & { readonly topic: T } }[TopicsOf<C, Q>];

type Returned<C extends Contract, Q extends QueueName<C>> = InputOf<C['queues'][Q]['result']>;

export type HandlerOf<C extends Contract, Q extends QueueName<C>> = (
  work: WorkOf<C, Q>,
) => Returned<C, Q> | Promise<Returned<C, Q>>;

export interface TypedWork<C extends Contract> extends Pick<Reknock, 'close'> {
  /** Starts a worker. A payload that fails its schema is dead as `bad_payload`, and the handler is not called. */
  work<Q extends QueueName<C>>(queue: Q, handler: HandlerOf<C, Q>, options?: WorkOptions): Worker;
  wake<Q extends QueueName<C>>(queue: Q, message: WakeUp, handler: HandlerOf<C, Q>, options?: WakeOptions): Promise<boolean>;
}

export function typedWork<C extends Contract>(rk: Reknock, contract: C): TypedWork<C> {
  return {
    work: (queue, handler, options) => rk.work(queue, checked(contract, queue, handler as Handler), options),
    wake: async (queue, message, handler, options) =>
      rk.wake(queue, message, checked(contract, queue, handler as Handler), options),
    close: () => rk.close(),
  };
}

/** Returns a handler that gives this one the payload as its schema reads it. */
export function checked(contract: Contract, queue: string, handler: Handler): Handler {
  queueOf(contract, queue);
  if (typeof handler !== 'function') return handler; // for the worker to refuse
  return async (work) => {
    const schema = payloadOf(contract, queue, work.topic);
    if (!schema) throw new Permanent('bad_payload', `the contract of queue ${queue} has no topic ${work.topic ?? '(none)'}`);
    const verdict = await schema['~standard'].validate(work.payload);
    if (verdict.issues) throw badPayload(verdict.issues);
    return await handler(Object.assign(work, { payload: verdict.value }));
  };
}

/** The record gets only the places, since a library's message may quote the value. `onError` can read the `issues`. */
function badPayload(issues: readonly Issue[]): Permanent {
  const places = new Set(issues.slice(0, 10).map((issue) => placeOf('payload', issue)));
  return Object.assign(new Permanent('bad_payload', `the schema does not allow ${[...places].join(', ')}`), { issues });
}
