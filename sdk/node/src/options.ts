import { invalid } from './errors.js';
import { tagOf } from './thrown.js';

/** Milliseconds, or a string such as `500ms`, `90s`, `1h30m` or `7d`. */
export type Duration = number | string;

const units: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Anything finer than a millisecond is rounded up, so that a wait is never shortened. */
export function milliseconds(duration: unknown, field: string): number {
  let total = duration;
  if (typeof duration === 'string' && /^(\d+(\.\d+)?(ms|s|m|h|d))+$/.test(duration)) {
    const terms = [...duration.matchAll(/([\d.]+)([a-z]+)/g)];
    total = terms.reduce((sum, [, count, unit = '']) => sum + Number((Number(count) * (units[unit] ?? 0)).toFixed(6)), 0);
  }
  if (typeof total !== 'number' || !(total >= 0 && total <= Number.MAX_SAFE_INTEGER)) {
    throw invalid(field, "must be a number of milliseconds, or a duration such as '500ms', '90s', '1h30m' or '7d'");
  }
  return Math.ceil(total);
}

export function count(value: number, least: number, field: string): number {
  if (!Number.isSafeInteger(value) || value < least) throw invalid(field, `must be a whole number, ${least} or more`);
  return value;
}

export function asObject(value: unknown, field: string): Record<string, unknown> {
  // By its tag, which a Map or a forgotten await would fail, and an object of another realm does not.
  if (tagOf(value) !== 'Object') throw invalid(field, 'must be an object');
  return value as Record<string, unknown>;
}

/** Does for plain JavaScript what the types do: a misspelt option must not be passed over in silence. */
export function refuseUnknown(options: unknown, known: readonly string[], parent = ''): void {
  for (const name of Object.keys(asObject(options, parent || 'the argument'))) {
    if (known.includes(name)) continue;
    throw invalid(below(parent, name), unknownAmong(name, known));
  }
}

/** A variable that happens to be unset must not widen a selection. */
export function refuseGaps(request: unknown, selecting: readonly string[]): void {
  for (const [name, value] of Object.entries(asObject(request, 'the request'))) {
    const isGap = selecting.includes(name) && (value === undefined || value === null);
    if (isGap) throw invalid(name, `is ${value}; leave it out to match everything`);
  }
}

/** The known name that differs from this one only in case and underscores. */
export function meantBy(name: string, known: readonly string[]): string | undefined {
  const plain = (text: string) => text.replaceAll('_', '').toLowerCase();
  return known.find((candidate) => plain(candidate) === plain(name));
}

export function unknownAmong(name: string, known: readonly string[]): string {
  const meant = meantBy(name, known);
  return `is unknown; ${meant ? `write ${meant}` : `the known ones are ${known.join(', ')}`}`;
}

export function below(parent: string, name: string): string {
  return parent ? `${parent}.${name}` : name;
}
