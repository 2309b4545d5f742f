import type { Type } from '@nestjs/common';
import { MetadataScanner } from '@nestjs/core';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { guardsOf, type GuardCheck } from '../auth/guards.js';
import type { NestModule } from '../auth/module-lookup.js';
import type { Locator, ProviderResolver } from '../auth/provider-resolver.js';
import { failBoot } from '../config/settings.js';
import type { AguiRun } from '../interfaces/run.js';
import { toJsonSchema, type JsonSchema } from '../protocol/json-schema.js';
import { TOOL_METADATA, type AguiToolCall, type AguiToolOptions } from './tool.decorator.js';

/** What every model provider accepts. */
export const TOOL_NAME = /^[\w-]{1,64}$/;
export const NO_PARAMETERS: JsonSchema = { type: 'object', properties: {} };

export interface ServerTool {
  name: string;
  description: string;
  parameters: JsonSchema;
  schema: StandardSchemaV1 | JsonSchema;
  needsApproval?: AguiToolOptions['needsApproval'];
  idempotent?: boolean;
  guard?: GuardCheck;
  invoke(args: unknown, run: AguiRun, call: AguiToolCall, request: object): Promise<unknown>;
}

type Methods = Record<string, (...args: unknown[]) => unknown>;

/** The `@AguiTool` methods of a class. */
export async function toolsOf(
  type: Type,
  locate: Locator<unknown>,
  resolver: ProviderResolver,
  module: NestModule,
): Promise<ServerTool[]> {
  const prototype = type.prototype as Methods;
  const tools: ServerTool[] = [];
  for (const method of new MetadataScanner().getAllMethodNames(prototype)) {
    const options = Reflect.getMetadata(TOOL_METADATA, prototype[method]) as AguiToolOptions | undefined;
    if (!options) continue;
    const { name = method, description, parameters: schema = NO_PARAMETERS, needsApproval } = options;
    const where = `the tool ${type.name}.${method}`;
    if (!TOOL_NAME.test(name)) failBoot([`${where} needs a name of at most 64 letters, digits, _ or -`]);
    tools.push({
      name,
      description,
      schema,
      parameters: options.jsonSchema ?? describe(schema, where),
      needsApproval,
      idempotent: options.idempotent,
      guard: await guardsOf(resolver, module, type, prototype[method]),
      invoke: async (args, run, call, request) => ((await locate(request)) as Methods)[method](args, run, call),
    });
  }
  return tools;
}

function describe(schema: ServerTool['schema'], where: string): JsonSchema {
  try {
    const parameters = toJsonSchema(schema);
    if (parameters.type !== 'object') throw new Error('Its parameters are not an object.');
    return parameters;
  } catch (error) {
    throw new Error(
      `AguiModule cannot describe ${where}: ${(error as Error).message} Change them, or set jsonSchema.`,
      { cause: error },
    );
  }
}
