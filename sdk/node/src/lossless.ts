// Finds what JSON.stringify would lose without a word.

import { isResponse } from './response.js';
import { isDate, isError, tagOf } from './thrown.js';

/** The path leads from the whole value to the part at fault, as in `.items[2].price`. */
export interface Loss {
  path: string;
  fault: string;
}

/** In bytes, of a payload or a result. */
export const largestValue = 1 << 20;

const tooLarge = 'is over 1 MiB; store it elsewhere and send a reference';
const asItems = 'which JSON cannot hold; make an array or a plain object of it';

/** One pass over a value. */
interface Walk {
  outer: object[];
  /** How many more bytes its JSON may have. What is subtracted is never more than is written. */
  room: number;
  /** A handler has returned it, perhaps by the way. So it may be of any size, and hold what must not be stored or quoted. */
  isResult: boolean;
}

/** It runs for each publish, so it builds no path until it has found a fault. */
export function findLoss(value: unknown, isResult: boolean): Loss | undefined {
  return lossIn(value, { outer: [], room: isResult ? largestValue : Number.POSITIVE_INFINITY, isResult });
}

function lossIn(value: unknown, walk: Walk): Loss | undefined {
  walk.room -= typeof value === 'string' ? value.length : 1;
  if (walk.room < 0) return loss('takes it over 1 MiB; store it elsewhere and send a reference');
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return undefined;
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : loss(`is ${value}, which JSON would turn into null`);
  if (walk.isResult && isResponse(value)) return loss('is an HTTP response, which holds the credentials of its request');
  if (typeof (value as Convertible | undefined)?.toJSON !== 'function') return lossInOwn(value, walk);
  if (isDate(value)) return Number.isNaN(value.getTime()) ? loss('is an invalid Date') : undefined;
  if (ArrayBuffer.isView(value)) return value.byteLength > largestValue ? loss(tooLarge) : undefined; // a Buffer, whose JSON could fill the memory
  const json = (value as Convertible).toJSON('');
  if (json === undefined) return undefined; // it has asked to be left out
  return typeof json === 'object' && json !== null ? lossInOwn(json, walk, value as object) : lossIn(json, walk);
}

interface Convertible {
  toJSON(key: string): unknown;
}

const loss = (fault: string): Loss => ({ path: '', fault });

/** @param source What has returned the value from its `toJSON`. A cycle through that meets the source again, and not the value. */
function lossInOwn(value: unknown, walk: Walk, source = value as object): Loss | undefined {
  if (typeof value === 'bigint') return loss('is a BigInt; make a string of it, or use rawJson');
  if (value === undefined) return loss('is undefined, which JSON would turn into null');
  if (typeof value !== 'object' || value === null) return loss(`is a ${typeof value}, which JSON cannot hold`);
  if (walk.outer.includes(source)) return loss('refers back to what contains it');
  walk.outer.push(source);
  const found = Array.isArray(value) ? lossInItems(value, walk) : lossInObject(value as Record<string, unknown>, walk);
  walk.outer.pop();
  return found;
}

function lossInItems(items: unknown[], walk: Walk): Loss | undefined {
  for (let i = 0; i < items.length; i++) {
    const found = lossIn(items[i], walk);
    if (found) return { ...found, path: `[${i}]${found.path}` };
  }
  return undefined;
}

function lossInObject(value: Record<string, unknown>, walk: Walk): Loss | undefined {
  if (typeof value.then === 'function') return loss('is a promise; is an await missing?');
  const prototype: object | null = Object.getPrototypeOf(value);
  const isPlain = prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
  const keys = Object.keys(value);
  if (!isPlain && /^(Number|String|Boolean|BigInt|Symbol)$/.test(tagOf(value))) return lossIn(value.valueOf(), walk);
  if (!isPlain && isError(value)) return loss('is an Error, whose message JSON would drop; pass what you need of it');
  if (!isPlain && hidesItsContent(value, keys)) return loss(`is of the class ${nameOf(value)}, ${asItems}`);
  for (const key of keys) {
    const member = value[key];
    // A function on an instance is one of its methods. On a plain object it is likelier to be a call that was forgotten.
    if (member === undefined || (typeof member === 'function' && !isPlain)) continue;
    walk.room -= key.length;
    const found = lossIn(member, walk);
    if (found) return { ...found, path: stepTo(key, walk) + found.path };
  }
  return undefined;
}

/** Whether an instance keeps its content elsewhere than in its members, as a Map does, or a class with only private fields. */
function hidesItsContent(instance: object, keys: string[]): boolean {
  const isBuiltIn = tagOf(instance) !== 'Object';
  if (keys.length > 0) return isBuiltIn && Symbol.iterator in instance;
  const members = Object.values(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(instance)));
  return isBuiltIn || members.some(({ get }) => get) || /\bthis\.#/.test(String(instance.constructor));
}

const nameOf = (instance: object) => instance.constructor?.name || tagOf(instance);

/** A key that is no name is likely to be data, such as an email address. */
function stepTo(key: string, { isResult }: Walk): string {
  if (/^[A-Za-z_$][\w$]*$/.test(key)) return `.${key}`;
  return `[${isResult ? '…' : JSON.stringify(key.slice(0, 100))}]`;
}
