import type { Tool } from '@ag-ui/core';
import { Injectable, Logger } from '@nestjs/common';
import { Allow, IsIn, IsOptional } from 'class-validator';
import { AgentRegistry, type ServedAgent } from '../../agents/agent.registry.js';
import { ownerOf } from '../../auth/caller.js';
import { AguiSettings, ON_DISCONNECT, type OnDisconnect } from '../../config/options.js';
import { validated } from '../../config/validate.js';
import { stateOf } from '../../history/states.js';
import type { AguiCaller } from '../../interfaces/user.js';
import { refusal } from '../../protocol/errors.js';
import { parseRunInput } from '../../protocol/input.js';
import { checkMetadataChanges } from '../../protocol/thread-metadata.js';
import { TOOL_NAME } from '../../tools/server-tool.js';
import { requestDigest, type RunCommand, type RunOptions, type RunScope } from './run-command.js';

class RunOptionsDto implements RunOptions {
  @IsOptional() @IsIn(ON_DISCONNECT) onDisconnect?: OnDisconnect;
  @IsOptional() @IsIn(['full']) transcript?: 'full';
  @Allow() metadata?: RunOptions['metadata'];
}

/** Turns a request into a command, after every check that needs no thread. */
@Injectable()
export class RunRequestValidator {
  private readonly logger = new Logger('AguiRun');
  private readonly warned = new Set<string>();

  constructor(
    private readonly agents: AgentRegistry,
    private readonly settings: AguiSettings,
  ) {}

  async validate(
    caller: Required<AguiCaller>,
    name: string,
    body: unknown,
    options: RunOptions,
    basePath: string,
  ): Promise<{ command: RunCommand; scope: RunScope }> {
    const { limits } = this.settings;
    const agent = await this.authorise(caller, name);
    if (!agent.capabilities.transport?.streaming) {
      throw refusal(
        'streaming_unsupported',
        `${agent.adapter?.framework ?? name} cannot stream, so this agent cannot run.`,
      );
    }
    if (options.onDisconnect !== undefined || options.transcript !== undefined) validated(new RunOptionsDto(), options);
    const input = parseRunInput(body, limits.idLength);
    const state = stateOf(input.state, limits.stateBytes);
    const command: RunCommand = {
      key: { threadId: input.threadId, ...ownerOf(caller.user) },
      actor: caller.user.id,
      agent: name,
      input,
      state,
      metadata: options.metadata ? checkMetadataChanges(options.metadata) : undefined,
      fullTranscript: options.transcript === 'full',
      requestDigest: requestDigest(name, input, state),
    };
    return { command, scope: this.scopeOf(caller, agent, input.tools, basePath) };
  }

  /** The scope for a command that was validated earlier. */
  scopeOf(caller: Required<AguiCaller>, agent: ServedAgent, tools: Tool[], basePath: string): RunScope {
    return { caller, agent, basePath, frontendTools: this.frontendTools(agent, tools) };
  }

  /** The agent, if `canAccess` and its guards let the caller in. */
  async authorise(caller: Required<AguiCaller>, name: string): Promise<ServedAgent> {
    const agent = await this.agents.find(name, caller);
    await agent.guard(caller);
    return agent;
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
