import { Tool } from '@mastra/core/tools';
import { mapTools, PLACEHOLDER, type FrameworkCall, type ToolLoop } from '../../adapter/src/index.js';
import { isBuiltTool, needsApproval, refusal, ungated, type BuiltTool, type ExecuteOptions } from './internals.js';
import { toMastraTool } from './module-tools.js';
import { runTool } from './run-tool.js';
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

  moduleTools(own: Tools): Tools {
    const tools = this.loop
      .moduleTools(own)
      .map((tool) => [tool.name, toMastraTool(tool, (args, id) => this.loop.callModuleTool(tool, args, id))]);
    return Object.fromEntries(tools);
  }

  /** Routes the approvals, suspensions and errors of the agent's own tools through the module. */
  supervise(tools: Tools): Tools {
    return mapTools(tools, (tool, name) => {
      if (isBuiltTool(tool)) return this.wrap(tool, name);
      return tool instanceof Tool ? this.wrapAdded(tool) : tool;
    });
  }

  /** A subagent pauses in Mastra's own way, so only the errors and results of its tools go through the module. */
  superviseSubagent(tools: Tools): Tools {
    return mapTools(tools, (tool, toolName) => {
      if (!isBuiltTool(tool)) return tool;
      const execute: BuiltTool['execute'] = (args, options) =>
        this.safely(options.toolCallId, async () => {
          await this.loop.checkpoints?.beforeSubagentTool(options.toolCallId);
          return runTool(tool, { toolName, args }, options);
        });
      return { ...tool, execute };
    });
  }

  /** For a tool that was added for this step, which Mastra has yet to build. */
  private wrapAdded(tool: Tool): unknown {
    const execute: Tool['execute'] = (args, context) =>
      this.safely(context?.agent?.toolCallId, async () => {
        await this.loop.checkpoints?.beforeTool(context!.agent!.toolCallId);
        return tool.execute!(args, context);
      });
    return tool.execute ? Object.assign(Object.create(tool), tool, { execute }) : tool;
  }

  /** Mastra shows the model whatever a tool throws. */
  private safely<T>(toolCallId: string | undefined, execute: () => Promise<T>): Promise<T> {
    return execute().catch((error: unknown) => {
      throw this.loop.writer.toolFailure(error, toolCallId);
    });
  }

  private wrap(tool: BuiltTool, toolName: string): BuiltTool {
    return {
      ...tool,
      ...ungated,
      execute: (args, options) => {
        const { toolCallId } = options;
        // Mastra takes `resumeData` from the arguments too, which would let the model answer in the user's place.
        const fresh = { ...options, resumeData: undefined };
        return this.safely(toolCallId, () => this.call(tool, { toolCallId, toolName, args }, fresh));
      },
      toModelOutput:
        tool.toModelOutput && ((result) => (result === PLACEHOLDER ? undefined : tool.toModelOutput!(result))),
      onOutput: (event) => (event.output === PLACEHOLDER ? undefined : tool.onOutput?.(event)),
    };
  }

  private async call(tool: BuiltTool, call: FrameworkCall, options: ExecuteOptions): Promise<unknown> {
    await this.loop.checkpoints?.beforeTool(call.toolCallId);
    if (!(await needsApproval(tool, call, options, this.policy))) {
      return executeOrPause(this.agent, this.loop, tool, call, options);
    }
    const refused = await refusal(tool, call, options);
    return refused ? refused.output : this.loop.askApproval({ ...call, parameters: tool.parameters.jsonSchema });
  }
}
