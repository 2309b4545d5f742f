import { PLACEHOLDER, toolsBeside, type FrameworkCall, type ToolLoop } from '../../adapter/src/index.js';
import { isBuiltTool, needsApproval, refusal, ungated, type BuiltTool, type ExecuteOptions } from './internals.js';
import { toMastraTool } from './module-tools.js';
import { executeOrPause, type Suspension } from './suspensions.js';
import type { MastraAgent, RunOptions } from './types.js';

type Tools = Record<string, unknown>;

/** The tools of one run, as Mastra's `prepareStep` hands them over. */
export class Toolbox {
  constructor(
    private readonly agent: MastraAgent,
    private readonly loop: ToolLoop<Suspension>,
    private readonly policy: RunOptions['requireToolApproval'],
  ) {}

  /** The module's tools, less those with which a client would replace a tool that runs on the server. */
  moduleTools(own: Tools): Tools {
    const tools = toolsBeside(this.loop.context.tools, (name) => runsOnServer(own[name])).map((tool) => [
      tool.name,
      toMastraTool(tool, (args, id) => this.loop.callModuleTool(tool, args, id)),
    ]);
    return Object.fromEntries(tools);
  }

  /** Routes the approvals, suspensions and errors of the agent's own tools through the module. */
  supervise(tools: Tools): Tools {
    const entries = Object.entries(tools);
    return Object.fromEntries(entries.map(([name, tool]) => [name, isBuiltTool(tool) ? this.wrap(tool, name) : tool]));
  }

  private wrap(tool: BuiltTool, toolName: string): BuiltTool {
    return {
      ...tool,
      ...ungated,
      execute: (args, options) => {
        const { toolCallId } = options;
        // Mastra takes `resumeData` from the arguments too, which would let the model answer in the user's place.
        const fresh = { ...options, resumeData: undefined };
        return this.call(tool, { toolCallId, toolName, args }, fresh).catch((error: unknown) => {
          throw this.loop.writer.toolFailure(error, toolCallId);
        });
      },
      toModelOutput:
        tool.toModelOutput && ((result) => (result === PLACEHOLDER ? undefined : tool.toModelOutput!(result))),
      onOutput: (event) => (event.output === PLACEHOLDER ? undefined : tool.onOutput?.(event)),
    };
  }

  private async call(tool: BuiltTool, call: FrameworkCall, options: ExecuteOptions): Promise<unknown> {
    if (!(await needsApproval(tool, call, options, this.policy))) {
      return executeOrPause(this.agent, this.loop, tool, call, options);
    }
    const refused = await refusal(tool, call, options);
    return refused ? refused.output : this.loop.askApproval({ ...call, parameters: tool.parameters.jsonSchema });
  }
}

function runsOnServer(tool: unknown): boolean {
  const { execute, type } = (tool ?? {}) as { execute?: unknown; type?: string };
  return execute !== undefined || Boolean(type?.startsWith('provider'));
}
