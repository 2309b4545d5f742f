import { Validator } from '@cfworker/json-schema';
import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { formatPath, jsonCopy } from './json.js';

export type JsonSchema = Record<string, unknown>;

export type Checked<T = unknown> = { value: T; problem?: undefined } | { problem: string };

function isStandardSchema(schema: object): schema is StandardSchemaV1 {
  return '~standard' in schema;
}

export function toJsonSchema(schema: StandardSchemaV1 | JsonSchema): JsonSchema {
  if (!isStandardSchema(schema)) return schema;
  const { jsonSchema, vendor } = schema['~standard'] as Partial<StandardJSONSchemaV1.Props>;
  if (!jsonSchema) throw new Error(`This ${vendor} schema cannot describe itself as JSON Schema.`);
  const { $schema: _dialect, ...converted } = jsonSchema.input({ target: 'draft-2020-12' });
  return converted;
}

/** JSON Schema reads patterns in Unicode mode, where some that work in JavaScript throw. Better now than on the answer. */
export function assertCheckable(schema: JsonSchema): void {
  JSON.stringify(schema, (key, value: unknown) =>
    key === 'pattern' && typeof value === 'string' ? new RegExp(value, 'u') : value,
  );
}

/** Checks a value against either kind of schema. A problem names the path and the cause. */
export async function checkValue(schema: StandardSchemaV1 | JsonSchema, value: unknown): Promise<Checked> {
  if (isStandardSchema(schema)) {
    const result = await schema['~standard'].validate(value);
    if (!result.issues) return { value: result.value };
    const problems = result.issues.map(({ path = [], message }) => {
      const keys = path.map((key) => (typeof key === 'object' ? key.key : key));
      return keys.length ? `${formatPath(keys)}: ${message}` : message;
    });
    return { problem: problems.slice(0, 10).join('; ') };
  }
  // The validator writes into the schema that it is given.
  const { errors } = new Validator(jsonCopy(schema), '2020-12').validate(value ?? null);
  const deepest = errors.at(-1);
  return deepest ? { problem: `${deepest.instanceLocation}: ${deepest.error}` } : { value };
}

/** The answer to an approval. With the tool's `parameters`, the approver may edit the arguments. */
export function approvalSchema(parameters?: JsonSchema): JsonSchema {
  const { $defs, ...editedArgs } = parameters ?? {};
  return {
    type: 'object',
    properties: { approved: { type: 'boolean' }, reason: { type: 'string' }, ...(parameters && { editedArgs }) },
    required: ['approved'],
    ...($defs !== undefined && { $defs }),
  };
}
