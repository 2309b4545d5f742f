import { HttpStatus } from '@nestjs/common';
import type { ZodType } from 'zod/v4';
import { AguiException } from '../../../src/index.js';

/** Checks the shape of a CopilotKit request. `AguiService` checks the values. */
export function parseRequest<T>(schema: ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const [{ path, message }] = error.issues;
  throw new AguiException(HttpStatus.BAD_REQUEST, 'invalid_input', `${path.join('.') || 'body'}: ${message}`);
}
