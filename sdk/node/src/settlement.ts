import type { Signal } from './abort.js';
import { causes, describe } from './errors.js';
import type { AckItem, NackItem, ReleaseItem } from './generated/types.js';
import { networkFailure } from './network.js';
import { type Failure, failuresIn, outcomeIn, Transient } from './outcome.js';

const reasons = {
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
  const ours = causes(thrown).find((error) => error.name === 'ReknockError');
  const network = ours ? undefined : networkFailure(thrown);
  const beneath = [...failuresIn(thrown), ...(network ? [network] : [])];
  // A handler's own label on a call that was cut off must not hide that.
  if (said && !(aborted && causes(thrown).includes(aborted))) return nack(said, describe(thrown), beneath);
  // Work that a shutdown has cut short is nobody's fault.
  if (aborted?.code === 'shutdown') return { op: 'release', maybeSent: true };
  if (aborted) return nack(new Transient(aborted.code, { maybeSent: true }), aborted.message);
  // Trouble with Reknock says nothing about the provider.
  return nack(ours ? new Transient(`reknock_${ours.code}`) : (network ?? new Transient('error')), describe(thrown), beneath);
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

/** Whether an error leaves it open what was done. */
export function mayHaveSent(thrown: unknown, signal: Signal): boolean {
  const ending = endingOf(thrown, signal);
  return ending.op !== 'ack' && Boolean(ending.maybeSent);
}
