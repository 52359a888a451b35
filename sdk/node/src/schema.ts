// Payloads and results are described by any library that has the Standard Schema interface: https://standardschema.dev

import type { Kept } from './json.js';

export interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

export type Verdict<Output = unknown> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** A Standard Schema, such as one of zod or valibot, or what `typeOf` returns. */
export interface Schema<Input = unknown, Output = Input> {
  readonly '~standard': {
    readonly version: 1;
    readonly vendor: string;
    readonly validate: (value: unknown) => Verdict<Output> | Promise<Verdict<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

/** What is sent. */
export type InputOf<S> = S extends Schema ? NonNullable<S['~standard']['types']>['input'] : unknown;
/** What the other side is given. */
export type OutputOf<S> = S extends Schema ? NonNullable<S['~standard']['types']>['output'] : unknown;

/** Stands for a type that only the compiler checks. The other side gets what JSON leaves of it, such as a string for a Date. */
export function typeOf<T>(): Schema<T, Kept<T>> {
  return { '~standard': { version: 1, vendor: 'reknock', validate: (value) => ({ value: value as Kept<T> }) } };
}

/** The part at fault, as in `payload.items[2].price`. */
export function placeOf(whole: string, { path = [] }: Issue): string {
  const keys = path.map((step) => (typeof step === 'object' ? step.key : step));
  return whole + keys.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('');
}
