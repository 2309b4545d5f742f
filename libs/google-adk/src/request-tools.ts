import { FunctionTool, type Context, type LlmRequest } from '@google/adk';
import { toolsBeside, type AdapterTool } from '../../adapter/src/index.js';
import { answerThroughTool, withOriginalErrors } from './internals.js';
import { ModuleTool } from './module-tool.js';
import type { FunctionCall } from './types.js';

/** The prefix of the calls with which ADK itself asks for a person's answer. */
const RESERVED = 'adk_request_';

/** Puts the run's tools beside the agent's own. */
export async function addTools(tools: AdapterTool[], toolContext: Context, llmRequest: LlmRequest): Promise<void> {
  const allowed = tools.filter(({ name }) => !name.startsWith(RESERVED));
  const added = toolsBeside(allowed, (name) => Object.hasOwn(llmRequest.toolsDict, name));
  if (added.length > 0) await answerThroughTool(toolContext, llmRequest);
  for (const tool of added) await new ModuleTool(tool).processLlmRequest({ toolContext, llmRequest });
}

/** ADK fails the run when a model makes up a tool, and would take one with a reserved name for a request of its own. */
export function provideTool(call: FunctionCall, tools: LlmRequest['toolsDict']): void {
  const { name = '' } = call;
  if (Object.hasOwn(tools, name)) {
    tools[name] = withOriginalErrors(tools[name]);
    return;
  }
  call.name = name.startsWith(RESERVED) ? `unknown_${name}` : name;
  const execute = (): object => ({ error: `There is no tool named ${name}.` });
  tools[call.name] = new FunctionTool({ name: call.name, description: '', execute });
}
