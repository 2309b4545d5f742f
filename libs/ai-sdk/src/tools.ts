import { jsonSchema, type JSONSchema7, type Tool, type ToolSet } from 'ai';
import { asJson, toolsBeside, type AdapterTool, type ToolLoop } from '../../adapter/src/index.js';
import type { Settings } from './types.js';

export function mapTools(tools: ToolSet | undefined, change: (tool: Tool, name: string) => Tool): ToolSet {
  return Object.fromEntries(Object.entries(tools ?? {}).map(([name, tool]) => [name, change(tool, name)]));
}

/** The SDK shows the model whatever a tool throws. This one throws what `describe` makes of it, and returns JSON. */
export function guardTool(tool: Tool, describe = (error: unknown): unknown => error): Tool {
  const execute = tool.execute?.bind(tool);
  if (!execute) return tool;
  const fail = (error: unknown): never => {
    throw describe(error);
  };
  const readable = (output: unknown): unknown => (tool.toModelOutput ? output : asJson(output));
  async function* progress(outputs: AsyncIterable<unknown>): AsyncIterable<unknown> {
    try {
      for await (const output of outputs) yield readable(output);
    } catch (error) {
      fail(error);
    }
  }
  const guarded: Tool['execute'] = (input, options) => {
    try {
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
export function addModuleTools(
  settings: ToolSettings,
  moduleTools: AdapterTool[],
  loop: ToolLoop<unknown>,
): ToolSettings {
  const { tools: own = {}, activeTools, toolApproval } = settings;
  const added = toolsBeside(moduleTools, (name) => runsOnServer(own[name]));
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

function runsOnServer(tool: Tool | undefined): boolean {
  return tool?.execute !== undefined || tool?.type === 'provider';
}
