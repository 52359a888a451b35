// Writes src/generated from a real server's OpenAPI document. With --check, it fails if that would change anything.

import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { startServer } from '../src/testing.js';

interface Schema {
  $ref?: string;
  type?: string;
  format?: string;
  description?: string;
  default?: unknown;
  enum?: string[];
  oneOf?: Schema[];
  items?: Schema;
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
}
type Body = { content: Record<string, { schema: Schema }> };
interface Operation {
  parameters?: { name: string; in: string; required?: boolean; schema: Schema }[];
  requestBody?: Body;
  responses: { 200: Body };
}
interface Document {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
}

const server = await startServer();
const document = (await (await fetch(`${server.url}/openapi.json`)).json()) as Document;
await server.close();

// One named Error would hide JavaScript's own.
const { Error: Problem = {}, ...others } = document.components.schemas;
const schemas: Record<string, Schema> = { ...others, Problem, NoQuery: {} };
const nameOf = (ref: string) => ref.replace(/.*\//, '').replace(/^Error$/, 'Problem');
const camelCase = (text: string) => text.replace(/[_/]([a-z])/g, (_, letter: string) => letter.toUpperCase());
const jsonOf = (body: Body) => body.content['application/json']?.schema ?? {};

const routes = Object.entries(document.paths)
  .filter(([path]) => path.startsWith('/v1/'))
  .flatMap(([path, methods]) => Object.entries(methods).map(([method, operation]) => routeOf(path, method, operation)));

function routeOf(path: string, method: string, { parameters = [], requestBody, responses }: Operation) {
  const name = path.replace(/^\/v1\/|\/\{.*/g, '');
  const query = parameters.filter((p) => p.in === 'query');
  let input = requestBody ? jsonOf(requestBody) : { $ref: 'NoQuery' };
  if (query.length > 0) {
    input = { $ref: `${camelCase(`/${name}`)}Query` };
    schemas[input.$ref as string] = {
      properties: Object.fromEntries(query.map((p) => [p.name, p.schema])),
      required: query.filter((p) => p.required).map((p) => p.name),
    };
  }
  const parameter = parameters.find((p) => p.in === 'path')?.name;
  return { name, method: method.toUpperCase(), parameter, input, output: jsonOf(responses[200]) };
}

/** The schemas that requests are made of. Their times and durations take more than one form. */
const sent = new Set<string>();
function markSent({ $ref, items, oneOf = [], properties = {}, additionalProperties }: Schema): void {
  if ($ref) sent.add(nameOf($ref));
  for (const part of [$ref && schemas[nameOf($ref)], items, additionalProperties, ...oneOf, ...Object.values(properties)]) {
    if (typeof part === 'object') markSent(part);
  }
}
for (const route of routes) markSent(route.input);

/** A type as codec.ts reads it. */
function shapeOf(s: Schema): string {
  if (s.$ref) return nameOf(s.$ref);
  if (s.items) return `${shapeOf(s.items)}[]`;
  if (typeof s.additionalProperties === 'object') return `{${shapeOf(s.additionalProperties)}}`;
  return (
    { 'date-time': 'time', 'reknock-duration': 'duration' }[s.format ?? ''] ?? s.type?.replace('integer', 'number') ?? 'json'
  );
}

function typeOf(s: Schema, isSent: boolean): string {
  if (s.enum) return s.enum.map((value) => `'${value}'`).join(' | ');
  if (s.oneOf) return s.oneOf.map((part) => typeOf(part, isSent)).join(' | ');
  if (s.items) return `${isSent ? 'ReadonlyArray' : 'Array'}<${typeOf(s.items, isSent)}>`;
  if (typeof s.additionalProperties === 'object') return `Record<string, ${typeOf(s.additionalProperties, isSent)}>`;
  const scalars = isSent ? { time: 'Date | string', duration: 'Duration' } : { time: 'Date', duration: 'string' };
  return { ...scalars, json: 'unknown' }[shapeOf(s)] ?? shapeOf(s);
}

function fieldsOf({ properties = {}, required = [] }: Schema) {
  return Object.entries(properties).map(([name, schema]) => ({ name, schema, optional: required.includes(name) ? '' : '?' }));
}

function declaration(name: string, schema: Schema): string {
  const members = fieldsOf(schema).map((field) => {
    const { description, default: value } = field.schema;
    const doc = [description, value !== undefined && `Default: ${value}.`].filter(Boolean).join(' ');
    return `${doc && `  /** ${doc} */\n`}  ${camelCase(field.name)}${field.optional}: ${typeOf(field.schema, sent.has(name))};\n`;
  });
  return members.length > 0
    ? `export interface ${name} {\n${members.join('')}}\n`
    : `export type ${name} = Record<string, never>;\n`;
}

const named = Object.entries(schemas).sort(([a], [b]) => (a < b ? -1 : 1));
const lines = <T>(list: T[], line: (item: T) => string) => list.map((item) => `  ${line(item)}\n`).join('');

const types = `import type { Duration } from '../options.js';

${named.map(([name, schema]) => declaration(name, schema)).join('\n')}
export interface Routes {
${lines(routes, (r) => `'${r.name}': { input: ${typeOf(r.input, true)}; output: ${typeOf(r.output, false)} };`)}}
`;

const shape = (schema: Schema) => fieldsOf(schema).map((field) => `${field.name}: '${shapeOf(field.schema)}${field.optional}'`);
const shapes = `import type { Routes } from './types.js';

export const shapes: Record<string, Record<string, string>> = {
${lines(named, ([name, schema]) => `${name}: { ${shape(schema).join(', ')} },`)}};

export const routes: Record<keyof Routes, { method: string; parameter: string; input: string; output: string }> = {
${lines(routes, (r) => `'${r.name}': { method: '${r.method}', parameter: '${r.parameter ?? ''}', input: '${shapeOf(r.input)}', output: '${shapeOf(r.output)}' },`)}};
`;

const schema = `/** The SQL that creates the tables of the outbox and of \`onceInTx\` in your own PostgreSQL. It is safe to run again. */
export const schema: string = \`${execFileSync(process.env.REKNOCK_BIN || 'reknock', ['schema'])}\`;
`;

for (const [name, body] of Object.entries({ types, shapes, schema })) {
  const [path, text] = [`src/generated/${name}.ts`, `// Generated from the server by "make generate". Do not edit.\n\n${body}`];
  if (!process.argv.includes('--check')) writeFileSync(path, text);
  else if (readFileSync(path, 'utf8') !== text) throw new Error(`${path} no longer matches the server; run: make generate`);
}
