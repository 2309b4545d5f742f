import { jsonSchema, type JSONSchema7, type Tool } from 'ai';
import { readableOutput, type ToolLoop } from '../../adapter/src/index.js';
import type { Settings } from './types.js';

/** The SDK shows the model whatever a tool throws. This one throws what `describe` makes of it, and returns JSON. */
export function guardTool(tool: Tool, describe = (error: unknown): unknown => error): Tool {
  const execute = tool.execute?.bind(tool);
  if (!execute) return tool;
  const fail = (error: unknown): never => {
    throw describe(error);
  };
  const readable = (output: unknown): unknown => readableOutput(tool, output);
  async function* progress(outputs: AsyncIterable<unknown>): AsyncIterable<unknown> {
    try {
      for await (const output of outputs) yield readable(output);
    } catch (error) {
      fail(error);
    }
  }
  const guarded: Tool['execute'] = (input, options) => {
    try {
      options.abortSignal?.throwIfAborted();
      const output = execute(input, options);
      return Symbol.asyncIterator in Object(output) ? progress(output) : Promise.resolve(output).then(readable, fail);
    } catch (error) {
      return fail(error);
    }
  };
  return { ...tool, execute: guarded } as Tool;
}

type ToolSettings = Pick<Settings, 'tools' | 'activeTools' | 'toolApproval'>;

/** Adds the module's tools. The module checks their arguments and asks for their approvals, so the SDK does neither. */
export function addModuleTools(settings: ToolSettings, loop: ToolLoop<unknown>): ToolSettings {
  const { tools: own = {}, activeTools, toolApproval } = settings;
  const added = loop.moduleTools(own);
  const names = added.map(({ name }) => name);
  const tools = added.map((tool): [string, Tool] => [
    tool.name,
    {
      description: tool.description,
      inputSchema: jsonSchema(tool.parameters as JSONSchema7),
      strict: false,
      execute: (input, { toolCallId }) => loop.callModuleTool(tool, input, toolCallId),
    },
  ]);
  return {
    tools: { ...own, ...Object.fromEntries(tools) },
    activeTools: activeTools && [...activeTools, ...names],
    toolApproval:
      typeof toolApproval === 'function'
        ? (request) => (names.includes(request.toolCall.toolName) ? 'not-applicable' : toolApproval(request))
        : { ...toolApproval, ...Object.fromEntries(names.map((name) => [name, 'not-applicable'])) },
  };
}
