import { causes, describe } from './errors.js';
import type { AckItem, NackItem, ReleaseItem } from './generated/types.js';
import { networkFailure } from './network.js';
import { type Failure, outcomeIn, Transient } from './outcome.js';
import { longestDelay } from './status.js';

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
export function endingOf(thrown: unknown, signal: AbortSignal): Ending {
  const obsolete = outcomeIn(thrown, 'obsolete');
  if (obsolete) return { op: 'ack', outcome: 'obsolete', reason: cut(obsolete.message) };
  const postpone = outcomeIn(thrown, 'postpone');
  if (postpone) return { op: 'release', delay: Math.min(postpone.delay, longestDelay) };

  const said = outcomeIn(thrown, 'failure');
  if (said) return nack(said, describe(thrown));
  const aborted: Aborted | undefined = signal.reason;
  // Work that a shutdown has cut short is nobody's fault.
  if (aborted?.code === 'shutdown') return { op: 'release', maybeSent: true };
  if (aborted) return nack(new Transient(aborted.code, { maybeSent: true }), aborted.message);
  // Trouble with Reknock says nothing about the provider.
  const ours = causes(thrown).find((error) => error.name === 'ReknockError');
  const failure = ours ? new Transient(`reknock_${ours.code}`) : (networkFailure(thrown) ?? new Transient('error'));
  return nack(failure, describe(thrown));
}

function nack({ kind, class: label, retryAfter, maybeSent }: Failure, text: string): Ending {
  return { op: 'nack', kind, class: cut(label), error: cut(text), retryAfter: Math.min(retryAfter, longestDelay), maybeSent };
}

/** Whether an error leaves it open what was done. */
export function mayHaveSent(thrown: unknown, signal: AbortSignal): boolean {
  const ending = endingOf(thrown, signal);
  return ending.op !== 'ack' && Boolean(ending.maybeSent);
}
