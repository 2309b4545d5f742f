import { isRecord } from '../model/format.js';

/** The parts of JSON Schema that shape a form. The server checks the rest. */
export interface Schema {
  type?: string | string[];
  title?: string;
  description?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  format?: string;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
}

export interface Choice {
  value: unknown;
  label: string;
}

export type Control = 'choice' | 'choices' | 'boolean' | 'number' | 'text' | 'object' | 'json';

/** Schema libraries write a nullable field as a union with null. A form treats it as the other member. */
export function withoutNull(schema: Schema): Schema {
  const members = schema.anyOf?.filter(({ type }) => type !== 'null');
  const types = [schema.type ?? []].flat().filter((type) => type !== 'null');
  if (members?.length === 1) return { ...members[0], ...schema, anyOf: undefined };
  return types.length === 1 ? { ...schema, type: types[0] } : schema;
}

export function choicesOf(schema: Schema = {}): Choice[] | undefined {
  const members: Schema[] | undefined = schema.enum?.map((value) => ({ const: value })) ?? schema.oneOf ?? schema.anyOf;
  if (!members?.every((member) => member.const !== undefined)) return undefined;
  const labelOf = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
  return members.map((member) => ({ value: member.const, label: member.title ?? labelOf(member.const) }));
}

export function controlFor(schema: Schema): Control {
  if (choicesOf(schema)) return 'choice';
  if (schema.type === 'array' && choicesOf(schema.items)) return 'choices';
  if (schema.type === 'object' && schema.properties) return 'object';
  if (schema.type === 'number' || schema.type === 'integer') return 'number';
  if (schema.type === 'boolean') return 'boolean';
  return schema.type === 'string' ? 'text' : 'json';
}

/** What a form holds before anything is typed: the defaults, and "no" for a required checkbox. */
export function initialValue(nullable: Schema, required = true): unknown {
  const schema = withoutNull(nullable);
  const preset = schema.default ?? schema.const;
  if (preset !== undefined || !required) return preset;
  const control = controlFor(schema);
  if (control === 'boolean') return false;
  if (control === 'choices') return [];
  if (control !== 'object') return undefined;
  const entries = Object.entries(schema.properties!);
  const values = entries.map(([name, field]) => [name, initialValue(field, isRequired(schema, name))]);
  return withNulls(schema, Object.fromEntries(values));
}

/** Whether the user has to fill in this property. One that may be null can stay empty. */
export function isRequired({ required = [], properties = {} }: Schema, name: string): boolean {
  const { type, anyOf = [] } = properties[name] ?? {};
  return required.includes(name) && ![type, ...anyOf.map((member) => member.type)].flat().includes('null');
}

/** A property that must be present and may be null is null while its field is empty. */
export function withNulls(schema: Schema, values: Record<string, unknown>): Record<string, unknown> {
  const empty = schema.required?.filter((name) => !isRequired(schema, name) && values[name] === undefined) ?? [];
  return { ...values, ...Object.fromEntries(empty.map((name) => [name, null])) };
}

export function propertyOf(value: unknown, name: string): unknown {
  return isRecord(value) && Object.hasOwn(value, name) ? value[name] : undefined;
}
