// Reads what was thrown, which can be anything: an error of another realm, a bare value, or an object whose getters throw.

export type Thrown = Readonly<Record<string, unknown>>;

/** An error and those behind it, outermost first. */
export type Chain = Thrown[];

const longestChain = 8;

/** Where libraries keep the error behind theirs, besides `cause`. Others keep a reply's body there, so only an Error counts. */
const otherCauses = ['originalError', 'original', 'lastError', 'innerError', 'inner', 'detail', 'raw', 'error', 'err', 'reason'];

/** The name of a value's built-in class, such as Date. Unlike instanceof, it knows those of another realm. */
export function tagOf(value: unknown): string {
  try {
    return Object.prototype.toString.call(value).slice(8, -1);
  } catch {
    return '';
  }
}

export const isError = (value: unknown): value is Error => value instanceof Error || tagOf(value) === 'Error';

export const isDate = (value: unknown): value is Date => tagOf(value) === 'Date';

export const isObject = (value: unknown): value is Thrown => typeof value === 'object' && value !== null;

/** Follows a path of members, and is undefined where one is missing or cannot be read. */
export function at(value: unknown, ...path: (string | symbol)[]): unknown {
  try {
    return path.reduce((found, name) => (found as Record<string | symbol, unknown> | undefined)?.[name], value);
  } catch {
    return undefined;
  }
}

/** One chain for each error that was gathered, as in an AggregateError, and otherwise just one. */
export function chainsOf(thrown: unknown): Chain[] {
  const seen = new Set<unknown>();
  const follow = (error: unknown, outer: Chain): Chain[] => {
    const behind = outer.length < longestChain && !seen.has(error) ? errorsBehind(error) : undefined;
    if (!behind) return [outer];
    seen.add(error);
    const chain = [...outer, error as Thrown];
    return behind.length === 0 ? [chain] : behind.flatMap((next) => follow(next, chain));
  };
  return follow(thrown, []);
}

/** It is undefined for what is no object, or cannot be read as text. */
function errorsBehind(error: unknown): unknown[] | undefined {
  if (!isObject(error)) return undefined;
  try {
    [error.name, error.message, error.stack, error.code, error.syscall].join();
    if (error.cause) return [error.cause];
    if (Array.isArray(error.errors)) return error.errors;
    const others = otherCauses.map((name) => error[name]);
    return others.filter(isError).slice(0, 1);
  } catch {
    return undefined;
  }
}

/** The first of the chains. */
export function causes(thrown: unknown): Chain {
  return chainsOf(thrown)[0] ?? [];
}

/** The message of whatever was thrown, with those of its causes: fetch says no more than "fetch failed". */
export function describe(thrown: unknown): string {
  if (typeof thrown === 'function') return 'a function or a class was thrown; is a new missing?';
  if (typeof thrown === 'string') return thrown || 'an empty string was thrown';
  if (!isObject(thrown)) return `${String(thrown)} was thrown`;
  const texts = causes(thrown).map((error) => (typeof error.message === 'string' && error.message) || labelsOf(error));
  return [...new Set(texts)].filter(Boolean).join(': ') || outlineOf(thrown);
}

/** The members that say what went wrong. Any other could be a reply's body, or the payload. */
const labels = ['status', 'statusCode', 'code', 'errorCode', 'errno', 'type', 'title', 'error', 'reason', 'message'];

function labelsOf(error: Thrown): string {
  const found = [error, at(error, 'error')].flatMap((holder) => labels.map((name) => [name, at(holder, name)] as const));
  return found
    .filter(([, value]) => typeof value === 'number' || (typeof value === 'string' && value !== ''))
    .map(([name, value]) => `${name} ${value}`)
    .join(', ');
}

function outlineOf(thrown: Thrown): string {
  try {
    const what = `${isError(thrown) ? thrown.name : 'an object'} without a message`;
    const members = Object.keys(thrown).slice(0, 10).join(', ');
    return members ? `${what}, with the members ${members}` : what;
  } catch {
    return 'what was thrown cannot be read';
  }
}
