import { createParamDecorator, type ExecutionContext } from '@nestjs/common';
import { z } from 'zod/v4';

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
