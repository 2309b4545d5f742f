import { toolsBeside } from '../../../src/index.js';
import { PLACEHOLDER, type Lane, type ToolCall } from '../../tool-loop/src/index.js';
import { isBuiltTool, needsApproval, refusal, ungated, type BuiltTool, type ExecuteOptions } from './built-tool.js';
import { toMastraTool } from './module-tools.js';
import { executeOrPause } from './suspensions.js';
import type { Context, MastraAgent, RunOptions } from './types.js';

type Tools = Record<string, unknown>;

/** The tools of one run, as Mastra's `prepareStep` hands them over. */
export class Toolbox {
  /** Safe messages by call id: Mastra passes on a copy of each error, so its class says nothing. */
  readonly failures = new Map<string, string>();

  constructor(
    private readonly agent: MastraAgent,
    private readonly context: Context,
    private readonly lane: Lane,
    private readonly policy: RunOptions['requireToolApproval'],
  ) {}

  /** The module's tools, less those with which a client would replace a tool that runs on the server. */
  moduleTools(own: Tools): Tools {
    const tools = toolsBeside(this.context.tools, (name) => runsOnServer(own[name])).map((tool) => [
      tool.name,
      toMastraTool(tool, (args, id) => this.safely(id, this.lane.callModuleTool(tool, args, id))),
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
        return this.safely(toolCallId, this.call(tool, { toolCallId, toolName, args }, fresh));
      },
      toModelOutput:
        tool.toModelOutput && ((result) => (result === PLACEHOLDER ? undefined : tool.toModelOutput!(result))),
      onOutput: (event) => (event.output === PLACEHOLDER ? undefined : tool.onOutput?.(event)),
    };
  }

  private async call(tool: BuiltTool, call: ToolCall, options: ExecuteOptions): Promise<unknown> {
    if (!(await needsApproval(tool, call, options, this.policy))) {
      return executeOrPause(this.agent, this.lane, tool, call, options);
    }
    const refused = await refusal(tool, call, options);
    if (refused) return refused.output;
    this.context.requestApproval({ ...call, parameters: tool.parameters.jsonSchema });
    return this.lane.defer(call.toolCallId);
  }

  private async safely<T>(toolCallId: string, result: Promise<T>): Promise<T> {
    try {
      return await result;
    } catch (error) {
      const failure = this.lane.failure(error);
      this.failures.set(toolCallId, failure.message);
      throw failure;
    }
  }
}

function runsOnServer(tool: unknown): boolean {
  const { execute, type } = (tool ?? {}) as { execute?: unknown; type?: string };
  return execute !== undefined || Boolean(type?.startsWith('provider'));
}
