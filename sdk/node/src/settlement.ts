import type { Signal } from './abort.js';
import { classify, isOurs } from './classify.js';
import type { AckItem, NackItem, ReleaseItem } from './generated/types.js';
import { type Failure, isFailure, outcomeIn, Transient } from './outcome.js';
import { causes, chainsOf, describe, type Thrown } from './thrown.js';

const reasons = {
  cancelled: 'the delivery was cancelled',
  lease_lost: 'the lease was lost',
  timeout: "the attempt has reached the queue's timeout",
  deadline: "the delivery's deadline has passed",
  shutdown: 'the worker is shutting down',
};

/** The `reason` of a handler's signal. */
export class Aborted extends Error {
  override readonly name = 'AbortError';

  constructor(readonly code: keyof typeof reasons) {
    super(reasons[code]);
  }
}

export type Ending = Omit<AckItem, 'receipt'> | Omit<NackItem, 'receipt'> | Omit<ReleaseItem, 'receipt'>;

const cut = (text: string) => text.slice(0, 4096);

/** What it means for a lease that its handler has thrown. */
export function endingOf(thrown: unknown, signal: Signal): Ending {
  const { obsolete, postpone, failure: said } = outcomeIn(thrown);
  if (obsolete) return { op: 'ack', outcome: 'obsolete', reason: cut(obsolete.message) };
  if (postpone) return { op: 'release', delay: postpone.delay };

  const aborted = signal.reason as Aborted | undefined;
  const chains = chainsOf(thrown);
  const classed = chains.map(classify);
  const beneath = [...chains.flat().filter(isFailure), ...classed.filter((failure) => failure !== undefined)];
  const text = classed.some(Boolean) ? withoutUrls(describe(thrown)) : describe(thrown);
  // A handler's own label on a call that was cut off must not hide that.
  if (said && !(aborted && causes(thrown).includes(signal.reason as Thrown))) return nack(said, text, beneath);
  // Work that a shutdown or a cancel has cut short is nobody's fault.
  if (aborted?.code === 'shutdown' || aborted?.code === 'cancelled') return { op: 'release', maybeSent: true };
  if (aborted) return nack(new Transient(aborted.code, { maybeSent: true }), aborted.message);
  const ours = causes(thrown).find(isOurs);
  return nack(ours ? new Transient(`reknock_${ours.code}`) : (agreedOn(classed) ?? new Transient('error')), text, beneath);
}

/** One of several errors does not speak for all. */
function agreedOn(failures: (Failure | undefined)[]): Failure | undefined {
  return failures.every((failure) => failure?.kind === failures[0]?.kind) ? failures[0] : undefined;
}

/** Leaves only the host of a URL that an HTTP client quotes. The rest may be a secret. */
function withoutUrls(text: string): string {
  return text.replace(/\bhttps?:\/\/(?:[^\s/@]*@)?([^\s/?#]*)\S*/g, '$1');
}

/** The outermost failure names the kind and the class, but cannot take back the doubt or the wait of one beneath it. */
function nack(failure: Failure, text: string, beneath: Failure[] = []): Ending {
  const all = [failure, ...beneath];
  return {
    op: 'nack',
    kind: failure.kind,
    class: cut(failure.class),
    error: cut(text),
    retryAfter: Math.max(...all.map(({ retryAfter }) => retryAfter)),
    maybeSent: all.some(({ maybeSent }) => maybeSent),
  };
}
