import { invalid } from './errors.js';

/** The body of a broker's message, as it arrived or parsed, or what `verifyWebhook` returns. */
export type WakeUp = string | Uint8Array | { readonly receipt?: string };

export function receiptIn(message: WakeUp): string {
  let read: unknown = message;
  try {
    if (typeof message === 'string' || ArrayBuffer.isView(message)) read = JSON.parse(Buffer.from(message).toString());
  } catch {} // what is not JSON has no receipt either
  const receipt = (read as { receipt?: unknown } | null | undefined)?.receipt;
  if (typeof receipt === 'string' && receipt !== '') return receipt;
  throw invalid('the message', 'is no wake-up; is push.settle of its queue set to consumer?');
}
