import type { z } from 'zod/v4';
import { isRecord } from './json.js';

/** Returns `undefined` for a member of a union that this version of the protocol does not have. */
type Pruner = (value: unknown) => unknown;

const keep: Pruner = (value) => value;

/**
 * Builds a function that removes what the schema does not describe: unknown fields, unknown kinds of message
 * or part, and nulls for absent fields. The protocol's schemas refuse or keep these, and clients warn of them.
 * Free-form values pass untouched, and so do wrong types, for validation to report.
 */
export function prunerFor(schema: z.core.$ZodType): Pruner {
  const def = (schema as z.core.$ZodTypes)._zod.def;
  switch (def.type) {
    case 'optional':
    case 'default':
      return prunerFor(def.innerType);
    case 'object':
      return objectPruner(def.shape);
    case 'array':
      return arrayPruner(prunerFor(def.element));
    case 'union':
      return 'discriminator' in def
        ? taggedPruner(def.discriminator as string, def.options as z.core.$ZodObject[])
        : def.options.map(prunerFor).reduce((first, second) => (value) => second(first(value)));
    default:
      return keep;
  }
}

function objectPruner(shape: z.core.$ZodShape): Pruner {
  const fields = new Map(
    Object.entries(shape).map(([key, field]) => [
      key,
      { prune: prunerFor(field), optional: ['optional', 'default'].includes(field._zod.def.type) },
    ]),
  );
  return (value) => {
    if (!isRecord(value)) return value;
    const pruned: Record<string, unknown> = {};
    for (const key in value) {
      const field = fields.get(key);
      if (!field || (value[key] === null && field.optional)) continue;
      const kept = field.prune(value[key]);
      if (kept !== undefined) pruned[key] = kept;
    }
    return pruned;
  };
}

function arrayPruner(prune: Pruner): Pruner {
  return (value) => (Array.isArray(value) ? value.map(prune).filter((entry) => entry !== undefined) : value);
}

function taggedPruner(tag: string, options: z.core.$ZodObject[]): Pruner {
  const pruners = new Map(
    options.map((option) => {
      const literal = option._zod.def.shape[tag] as z.core.$ZodLiteral;
      return [literal._zod.def.values[0], prunerFor(option)];
    }),
  );
  return (value) => {
    if (!isRecord(value) || typeof value[tag] !== 'string') return value;
    return pruners.get(value[tag])?.(value);
  };
}
