import { createParamDecorator, type ExecutionContext } from '@nestjs/common';
import { z } from 'zod/v4';
import { isRecord } from '../protocol/json.js';

type Reader = z.ZodType;

/** How to read a query parameter. What does not fit is passed on as it came, for validation to name. */
export const text: Reader = z.string();
export const word: Reader = z.string().trim().toLowerCase();
export const count: Reader = z.string().trim().regex(/^\d+$/).transform(Number);
export const flag: Reader = z.union([word.pipe(z.stringbool()), word]);

/** The named query parameters; empty ones count as absent. Others, such as a cache buster, are ignored. */
export const QueryOf: (readers: Record<string, Reader>) => ParameterDecorator = createParamDecorator(
  (readers: Record<string, Reader>, context: ExecutionContext) => {
    const { query } = context.getArgByIndex<{ query: Record<string, unknown> }>(0);
    const values: Record<string, unknown> = {};
    for (const [name, reader] of Object.entries(readers)) {
      if (query[name] !== undefined && query[name] !== '')
        values[name] = reader.safeParse(query[name]).data ?? query[name];
    }
    return values;
  },
);

/** The parameters `name.key` or `name[key]`, as an object. A bare `name` is passed on as it came. */
export const QueryGroup: (name: string) => ParameterDecorator = createParamDecorator(
  (name: string, context: ExecutionContext) => {
    const { query } = context.getArgByIndex<{ query: Record<string, unknown> }>(0);
    // Some of the platforms' parsers make an object of the brackets themselves.
    const parsed = query[name] || {};
    if (!isRecord(parsed)) return parsed;
    const members = Object.entries(query).flatMap(([parameter, value]) => {
      const [, dotted, bracketed] =
        (parameter.startsWith(name) && /^(?:\.(.*)|\[(.*)\])$/s.exec(parameter.slice(name.length))) || [];
      const key = dotted ?? bracketed;
      return key === undefined ? [] : [[key, value] as const];
    });
    return { ...parsed, ...Object.fromEntries(members) };
  },
);
