import type { Tool } from '@ag-ui/core';
import { Injectable, Logger } from '@nestjs/common';
import { AgentRegistry, type ServedAgent } from '../../agents/agent.registry.js';
import { ownerOf } from '../../auth/caller.js';
import type { AguiCaller } from '../../interfaces/user.js';
import { AguiSettings } from '../../config/options.js';
import { refusal } from '../../protocol/errors.js';
import { parseRunInput } from '../../protocol/input.js';
import { TOOL_NAME } from '../../tools/server-tool.js';
import { NewMessages } from '../planning/new-messages.js';
import { ThreadTree } from '../planning/thread-tree.js';
import { requestDigest, stateOf, type RunOptions, type RunRequest } from '../run-request.js';
import { RunOptionsDto, validated } from '../threads/thread.dto.js';

/** Checks all that can be checked of a request without its thread. */
@Injectable()
export class RunRequests {
  private readonly logger = new Logger('AguiRun');
  private readonly warned = new Set<string>();

  constructor(
    private readonly agents: AgentRegistry,
    private readonly settings: AguiSettings,
  ) {}

  async check(caller: Required<AguiCaller>, name: string, body: unknown, options: RunOptions): Promise<RunRequest> {
    const { limits, onDisconnect } = this.settings;
    const agent = await this.agents.find(name, caller);
    await agent.guard(caller);
    if (!agent.capabilities.transport?.streaming) {
      throw refusal(
        'streaming_unsupported',
        `${agent.adapter?.framework ?? name} cannot stream, so this agent cannot run.`,
      );
    }
    if (options.onDisconnect !== undefined || options.transcript !== undefined) validated(new RunOptionsDto(), options);
    const input = parseRunInput(body, limits.idLength);
    const state = stateOf(input.state, limits.stateBytes);
    const request = {
      caller,
      agent,
      input,
      state,
      key: { threadId: input.threadId, ...ownerOf(caller.user) },
      onDisconnect: options.onDisconnect ?? onDisconnect,
      full: options.transcript === 'full',
      frontendTools: this.frontendTools(agent, input.tools),
      digest: requestDigest(name, input, state),
    };
    // Otherwise a request that is then refused would have stopped the run in progress.
    if (agent.whenBusy === 'supersede') new NewMessages(new ThreadTree(), request, this.settings).checkLast();
    return request;
  }

  private frontendTools(agent: ServedAgent, declared: Tool[]): Map<string, Tool> {
    if (!agent.capabilities.tools?.clientProvided) {
      if (declared.length && !this.warned.has(agent.name)) {
        this.warned.add(agent.name);
        this.logger.warn(`Ignoring the frontend tools sent to "${agent.name}". The clientTools option turns them on.`);
      }
      return new Map();
    }
    const bad = declared.findIndex(({ name }) => !TOOL_NAME.test(name));
    if (bad !== -1) throw refusal('invalid_input', `tools[${bad}].name: expected at most 64 letters, digits, _ or -.`);
    return new Map(declared.filter(({ name }) => !agent.tools.has(name)).map((tool) => [tool.name, tool]));
  }
}
