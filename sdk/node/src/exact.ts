// Takes JSON text through a user's function and back, without rounding the numbers that a double cannot hold.

import { invalid } from './errors.js';
import { newId } from './id.js';
import { toJson } from './json.js';

let marker: string | undefined;

/** The key of an ExactNumber's one member, which survives any way of copying it. No payload has it, since it is random. */
function mark(): string {
  marker ??= newId();
  return marker;
}

/** Stands for a number that `JSON.parse` would round. It is written back as it was, and `BigInt(String(n))` reads an integer. */
export class ExactNumber {
  constructor(text: string) {
    Object.assign(this, { [mark()]: text });
  }

  toString(): string {
    return Reflect.get(this, mark()) as string;
  }

  /** Arithmetic would round it, or make text of it. */
  valueOf(): never {
    throw new TypeError('this number is too long for JavaScript; use String(n) or BigInt(String(n))');
  }
}

const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

function wouldChange(number: string): boolean {
  const digits = number.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');
  const value = Math.abs(Number(number));
  const isInRange = digits === '' || (value > 1e-300 && value < 1e21);
  return (digits.length > 15 || !isInRange) && String(Number(number)) !== number;
}

export function parseExactly(text: string): unknown {
  const marked = text.replace(stringOrNumber, (token) =>
    token[0] !== '"' && wouldChange(token) ? `{"${mark()}":"${token}"}` : token,
  );
  if (marked === text) return JSON.parse(text);
  return JSON.parse(marked, (_, value) => (value?.[mark()] ? new ExactNumber(value[mark()]) : value));
}

export function writeExactly(value: unknown, field: string): string {
  const text = toJson(value, field).replace(new RegExp(`\\{"${mark()}":"(-?\\d[\\d.eE+-]*)"\\}`, 'g'), '$1');
  if (text.includes(mark())) throw invalid(field, 'has an ExactNumber that was taken apart, or put through JSON.stringify');
  return text;
}
