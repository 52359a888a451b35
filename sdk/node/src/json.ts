import { invalid } from './errors.js';
import { findLoss, type Loss } from './lossless.js';
import { describe } from './thrown.js';

// Registered, so that it is the same in the ESM and the CommonJS build, of which one program may load both.
const raw = Symbol.for('reknock.rawJson');

/** JSON text that is sent exactly as it is. */
export interface RawJson {
  readonly [raw]: string;
}

/** Makes a payload of JSON text, for what `JSON.stringify` cannot write, such as an integer beyond 2^53. */
export function rawJson(text: string): RawJson {
  if (typeof text !== 'string') throw invalid('the text of rawJson', 'must be a string');
  try {
    JSON.parse(text); // unchecked text could close the event and add fields of its own
  } catch {
    throw invalid('the text of rawJson', 'is not JSON');
  }
  return asJson(text);
}

/** `rawJson`, for text that is known to be JSON. */
export function asJson(text: string): RawJson {
  const wrapped = { [raw]: text, toJSON: refuseNesting };
  return wrapped;
}

/** What is left of a value that goes by way of JSON. */
export type Kept<T> = T extends Response
  ? undefined
  : T extends { toJSON(): infer Json }
    ? Json
    : T extends object
      ? { [K in keyof T]: Kept<T[K]> }
      : T;

function refuseNesting(): never {
  throw new TypeError('rawJson must be the whole value, and not a part of one');
}

/** Refuses what JSON would lose, and names its path below `field`. */
export function toJson(value: unknown, field: string, isResult = false): string {
  const given = (value as Partial<RawJson> | null | undefined)?.[raw];
  if (given !== undefined) return given;
  let loss: Loss | undefined;
  let text: string | undefined;
  try {
    loss = findLoss(value, isResult);
    text = loss ? undefined : JSON.stringify(value);
  } catch (error) {
    throw invalid(field, `cannot be written as JSON (${describe(error)})`);
  }
  if (loss) throw invalid(field + loss.path, loss.fault);
  if (text === undefined) throw invalid(field, 'must be a JSON value');
  return text;
}

/** Cuts the values of the members with one name and depth out of an answer, which must be valid JSON. Node.js 20 cannot give a value's source. */
export function sourcesIn(answer: string, name: string, itemDepth: number): string[] {
  const sources: string[] = [];
  let depth = 0;
  let start = -1;
  let lastString = '';
  for (let i = 0; i < answer.length; i++) {
    const char = answer[i];
    if (char === '"') {
      const from = i;
      for (i++; answer[i] !== '"'; i++) if (answer[i] === '\\') i++;
      lastString = answer.slice(from + 1, i);
    } else if (depth === itemDepth && start < 0 && char === ':' && lastString === name) {
      start = i + 1;
    } else if (depth === itemDepth && start >= 0 && (char === ',' || char === '}')) {
      sources.push(answer.slice(start, i));
      start = -1;
    }
    if (char === '{' || char === '[') depth++;
    if (char === '}' || char === ']') depth--;
  }
  return sources;
}
