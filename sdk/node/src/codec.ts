// Translates between this SDK's values (camelCase, Date, milliseconds) and the wire's, by the shapes
// that are generated from the OpenAPI document. Payloads and the keys of maps are the user's, and stay as they are.

import { camelCase, invalid } from './errors.js';
import { shapes } from './generated/shapes.js';
import { toJson } from './json.js';
import { asObject, below, milliseconds, refuseUnknown } from './options.js';
import { isDate } from './thrown.js';

interface Field {
  name: string;
  wire: string;
  /** A scalar, the name of a shape, `T[]`, or `{T}` for a map. */
  type: string;
  required: boolean;
}

const fieldsOf = new Map(
  Object.entries(shapes).map(([shape, members]) => {
    const fields = Object.entries(members).map(
      ([wire, type]): Field => ({ name: camelCase(wire), wire, type: type.replace('?', ''), required: !type.endsWith('?') }),
    );
    return [shape, { fields, names: fields.map((field) => field.name) }];
  }),
);

/** Returns the JSON text of a request. It refuses what is unknown, missing or of another type. */
export function encode(type: string, value: unknown, path = ''): string {
  if (type.endsWith('[]')) {
    if (!Array.isArray(value)) throw invalid(path, 'must be an array');
    return `[${Array.from(value, (item, i) => encode(type.slice(0, -2), item, `${path}[${i}]`))}]`;
  }
  if (type.startsWith('{')) {
    const entries = Object.entries(asObject(value, path));
    return `{${entries.map(([key, item]) => `${JSON.stringify(key)}:${encode(type.slice(1, -1), item, below(path, key))}`)}}`;
  }
  const shape = fieldsOf.get(type);
  if (!shape) return type === 'json' ? toJson(value, path) : JSON.stringify(scalar(type, value, path));

  refuseUnknown(value, shape.names, path);
  const members: string[] = [];
  for (const { name, wire, type, required } of shape.fields) {
    const member = (value as Record<string, unknown>)[name];
    if (member !== undefined && (member !== null || type === 'json'))
      members.push(`"${wire}":${encode(type, member, below(path, name))}`);
    else if (required) throw invalid(below(path, name), 'is required');
  }
  return `{${members}}`;
}

function scalar(type: string, value: unknown, path: string): unknown {
  if (type === 'duration') return `${milliseconds(value, path)}ms`;
  if (type === 'time') {
    if (typeof value === 'string' || (isDate(value) && !Number.isNaN(value.getTime()))) return value;
    throw invalid(path, 'must be a valid Date, or an RFC 3339 time');
  }
  if (typeof value !== type || (type === 'number' && !Number.isFinite(value))) throw invalid(path, `must be a ${type}`);
  return value;
}

export function encodeQuery(type: string, value: unknown): string {
  const query = new URLSearchParams();
  for (const [name, member] of Object.entries(JSON.parse(encode(type, value)))) {
    const values = [member].flat();
    // A query cannot say "none", and to leave it out would say "all".
    if (values.length === 0) throw invalid(camelCase(name), 'is empty; leave it out to match everything');
    for (const each of values) query.append(name, String(each));
  }
  return query.toString();
}

/** Reads a parsed answer. Fields that only a later server knows are left out. */
export function decode(type: string, value: unknown): unknown {
  if (type === 'time') return new Date(value as string);
  if (type.endsWith('[]')) return (value as unknown[]).map((item) => decode(type.slice(0, -2), item));
  if (type.startsWith('{')) {
    return Object.fromEntries(Object.entries(value as object).map(([key, item]) => [key, decode(type.slice(1, -1), item)]));
  }
  const shape = fieldsOf.get(type);
  if (!shape) return value;
  const result: Record<string, unknown> = {};
  for (const { name, wire, type } of shape.fields) {
    const member = (value as Record<string, unknown>)[wire];
    if (member !== undefined) result[name] = decode(type, member);
  }
  return result;
}
