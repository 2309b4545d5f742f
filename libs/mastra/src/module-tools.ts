import { createTool } from '@mastra/core/tools';
import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import type { AdapterTool, JsonSchema } from '../../adapter/src/index.js';

export function toMastraTool(
  tool: AdapterTool,
  execute: (args: unknown, toolCallId: string) => Promise<string>,
): unknown {
  return createTool({
    id: tool.name,
    description: tool.description,
    inputSchema: unchecked(tool.parameters),
    strict: false,
    // The module asks for its own approvals. Only a function overrides the run's `requireToolApproval`.
    requireApproval: () => false,
    execute: (args, { agent }) => execute(args, agent!.toolCallId),
  });
}

/** Describes the arguments to the model, and leaves checking them to the module. */
function unchecked(schema: JsonSchema): StandardSchemaV1 & StandardJSONSchemaV1 {
  const describe = (): Record<string, unknown> => structuredClone(schema);
  const jsonSchema = { input: describe, output: describe };
  return { '~standard': { version: 1, vendor: 'nestjs-agui', validate: (value) => ({ value }), jsonSchema } };
}
