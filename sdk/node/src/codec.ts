// Translates between this SDK's values (camelCase, Date, milliseconds) and the wire's, by the shapes
// that are generated from the OpenAPI document. Payloads and the keys of maps are the user's, and stay as they are.

import { camelCase, invalid } from './errors.js';
import { shapes } from './generated/shapes.js';
import { toJson } from './json.js';
import { asObject, below, milliseconds, refuseUnknown } from './options.js';
import { isDate } from './thrown.js';

/** A type is a scalar, the name of a shape, `T[]`, or `{T}` for a map. Each is turned into a function once, so no shape may hold itself. */
function perType<F>(make: (type: string) => F): (type: string) => F {
  const made = new Map<string, F>();
  return (type) => made.get(type) ?? (made.set(type, make(type)).get(type) as F);
}

function fieldsOf(shape: string) {
  const members = (shapes as Record<string, Record<string, string> | undefined>)[shape];
  return (
    members &&
    Object.entries(members).map(([wire, type]) => ({
      name: camelCase(wire),
      wire,
      type: type.replace('?', ''),
      required: !type.endsWith('?'),
    }))
  );
}

type Encoder = (value: unknown, path: string) => string;

/** Returns the JSON text of a request. It refuses what is unknown, missing or of another type. */
export function encode(type: string, value: unknown, path = ''): string {
  return encoderOf(type)(value, path);
}

const encoderOf: (type: string) => Encoder = perType((type): Encoder => {
  if (type.endsWith('[]')) return listEncoder(encoderOf(type.slice(0, -2)));
  if (type.startsWith('{')) return mapEncoder(encoderOf(type.slice(1, -1)));
  if (type === 'json') return toJson;
  return shapeEncoder(type) ?? ((value, path) => JSON.stringify(scalar(type, value, path)));
});

function listEncoder(item: Encoder): Encoder {
  return (value, path) => {
    if (!Array.isArray(value)) throw invalid(path, 'must be an array');
    let text = '';
    for (let i = 0; i < value.length; i++) text += (i ? ',' : '') + item(value[i], `${path}[${i}]`);
    return `[${text}]`;
  };
}

function mapEncoder(item: Encoder): Encoder {
  return (value, path) =>
    `{${Object.entries(asObject(value, path)).map(([key, each]) => `${JSON.stringify(key)}:${item(each, below(path, key))}`)}}`;
}

function shapeEncoder(shape: string): Encoder | undefined {
  const fields = fieldsOf(shape)?.map((field) => ({ ...field, key: `"${field.wire}":`, encoder: encoderOf(field.type) }));
  if (!fields) return undefined;
  const names = fields.map((field) => field.name);
  return (value, path) => {
    refuseUnknown(value, names, path);
    let text = '';
    for (const { name, key, type, required, encoder } of fields) {
      const member = (value as Record<string, unknown>)[name];
      if (member !== undefined && (member !== null || type === 'json'))
        text += (text && ',') + key + encoder(member, below(path, name));
      else if (required) throw invalid(below(path, name), 'is required');
    }
    return `{${text}}`;
  };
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

type Decoder = (value: unknown) => unknown;

/** Reads a parsed answer. Fields that only a later server knows are left out. */
export function decode(type: string, value: unknown): unknown {
  return decoderOf(type)(value);
}

const decoderOf: (type: string) => Decoder = perType((type): Decoder => {
  if (type === 'time') return (value) => new Date(value as string);
  if (type.endsWith('[]')) {
    const item = decoderOf(type.slice(0, -2));
    return (value) => (value as unknown[]).map(item);
  }
  if (type.startsWith('{')) {
    const item = decoderOf(type.slice(1, -1));
    return (value) => Object.fromEntries(Object.entries(value as object).map(([key, each]) => [key, item(each)]));
  }
  return shapeDecoder(type) ?? ((value) => value);
});

function shapeDecoder(shape: string): Decoder | undefined {
  const fields = fieldsOf(shape)?.map((field) => ({ ...field, decoder: decoderOf(field.type) }));
  if (!fields) return undefined;
  return (value) => {
    const result: Record<string, unknown> = {};
    for (const { name, wire, decoder } of fields) {
      const member = (value as Record<string, unknown>)[wire];
      if (member !== undefined) result[name] = decoder(member);
    }
    return result;
  };
}
