import type { AgentCapabilities } from '@ag-ui/core';
import { Injectable, type OnModuleInit, type Type } from '@nestjs/common';
import { DiscoveryService } from '@nestjs/core';
import { guardsOf, type GuardCheck } from '../auth/guards.js';
import { classesOf, type NestModule } from '../auth/module-lookup.js';
import { ProviderResolver, type Locator } from '../auth/provider-resolver.js';
import { AguiSettings, HistoryOptions, RouteOptions, WHEN_BUSY, type WhenBusy } from '../config/options.js';
import { failBoot, isEnabled } from '../config/settings.js';
import { fillAndValidate } from '../config/validate.js';
import type { AguiAdapter } from '../interfaces/adapter.js';
import type { AguiCaller } from '../interfaces/user.js';
import { refusal } from '../protocol/errors.js';
import { CONTEXT_TOOLS, STATE_TOOLS } from '../tools/built-in-tools.js';
import { toolsOf, type ServerTool } from '../tools/server-tool.js';
import { AGENT_METADATA, type AguiAgentMethods, type AguiAgentOptions } from './agent.decorator.js';
import { capabilitiesOf } from './capabilities.js';

export interface ServedAgent {
  name: string;
  locate: Locator<AguiAgentMethods>;
  guard: GuardCheck;
  adapter?: AguiAdapter;
  options: unknown;
  tools: Map<string, ServerTool>;
  capabilities: AgentCapabilities;
  whenBusy: WhenBusy;
  durable: boolean;
  clientContext: boolean;
  history: HistoryOptions;
  /** The agent that `history.summarise` names. */
  summariser?: ServedAgent;
}

interface Declared {
  type: Type<AguiAgentMethods>;
  options: AguiAgentOptions;
  module: NestModule;
  locate: Locator<AguiAgentMethods>;
}

/** Finds the `@AguiAgent` providers at boot, and answers who may see them. */
@Injectable()
export class AgentRegistry implements OnModuleInit {
  private readonly agents = new Map<string, ServedAgent>();

  constructor(
    private readonly discovery: DiscoveryService,
    private readonly resolver: ProviderResolver,
    private readonly settings: AguiSettings,
    private readonly routes: RouteOptions,
  ) {}

  async onModuleInit(): Promise<void> {
    const declared = this.discover();
    failBoot([...declared.flatMap((agent) => declarationProblems(agent, declared)), ...this.unknownNames(declared)]);
    for (const agent of declared) {
      const { name } = agent.options;
      if (!(this.settings.agents?.includes(name) ?? true)) continue;
      const served = await this.serve(agent);
      const summariser = declared.find(({ options }) => options.name === served.history.summarise);
      this.agents.set(name, { ...served, summariser: summariser && (await this.serve(summariser)) });
    }
  }

  get durableNames(): string[] {
    return [...this.agents.values()].flatMap(({ name, durable }) => (durable ? name : []));
  }

  has(name: string): boolean {
    return this.agents.has(name);
  }

  /** Whoever asks, since an approver needs no access to the agent. */
  tool(agent: string, name: string): ServerTool | undefined {
    return this.agents.get(agent)?.tools.get(name);
  }

  async visibleTo(caller: Required<AguiCaller>): Promise<string[]> {
    const names: string[] = [];
    for (const agent of this.agents.values()) {
      if (agent.capabilities.transport?.streaming && (await mayAccess(agent, caller))) names.push(agent.name);
    }
    return names;
  }

  /** A hidden agent and an unknown one get the same answer. */
  async find(name: string, caller: Required<AguiCaller>): Promise<ServedAgent> {
    const agent = this.agents.get(name);
    if (!agent || !(await mayAccess(agent, caller))) throw refusal('agent_not_found', 'There is no such agent.');
    return agent;
  }

  private discover(): Declared[] {
    return this.discovery.getProviders().flatMap((provider) => {
      const type = classesOf(provider).find((candidate) => Reflect.hasMetadata(AGENT_METADATA, candidate));
      if (!type || provider.isAlias) return [];
      const options = Reflect.getMetadata(AGENT_METADATA, type) as AguiAgentOptions;
      return {
        type,
        options,
        module: provider.host!,
        locate: this.resolver.locatorOf<AguiAgentMethods>(provider),
      };
    });
  }

  private unknownNames(declared: Declared[]): string[] {
    const { agents, state, clientContext, clientTools } = this.settings;
    const { defaultAgent } = this.routes;
    const names = declared.map(({ options }) => options.name);
    const summarisers = [this.settings, ...declared.map(({ options }) => options)].map(
      ({ history }) => history?.summarise,
    );
    const check = (option: string, used: string[] = [], known = names): string[] =>
      used
        .filter((name) => !known.includes(name))
        .map(
          (name) =>
            `${option} names "${name}", which is not one of: ${known.join(', ')}. Is its class in a module's providers?`,
        );
    return [
      ...check('agents', agents),
      ...check(
        'history.summarise',
        summarisers.filter((each) => typeof each === 'string'),
      ),
      ...check('state.agents', state.agents),
      ...check('clientContext.agents', clientContext.agents),
      ...check('clientTools.agents', clientTools.agents),
      ...check('defaultAgent', defaultAgent === undefined ? [] : [defaultAgent], agents),
    ];
  }

  private async serve({ type, options, module, locate }: Declared): Promise<ServedAgent> {
    const { resolver, settings } = this;
    const { name, durable = false } = options;
    const adapter = options.adapter && (await (await resolver.locate<AguiAdapter>(options.adapter, module))({}));
    if (durable && adapter && !adapter.durable)
      failBoot([
        `the agent "${name}" cannot be durable, since its adapter (${adapter.framework}) cannot continue a run`,
      ]);
    await adapter?.prepare?.(options.options);

    const clientContext = isEnabled(settings.clientContext, name);
    const tools = await toolsOf(type, locate, resolver, module);
    for (const holder of new Set(options.tools).values()) {
      if (holder === type) continue;
      // A tool's guards belong to the module that provides the tool.
      const host = resolver.providerOf(holder, module)?.host ?? module;
      const found = await toolsOf(holder, await resolver.locate(holder, module), resolver, host);
      if (!found.length) failBoot([`the agent "${name}" lists ${holder.name}, which has no @AguiTool method`]);
      tools.push(...found);
    }
    tools.push(...(isEnabled(settings.state, name) ? STATE_TOOLS : []), ...(clientContext ? CONTEXT_TOOLS : []));
    const byName = new Map(tools.map((tool) => [tool.name, tool]));
    const clashing = tools.filter((tool) => byName.get(tool.name) !== tool);
    failBoot(clashing.map((tool) => `the agent "${name}" has two tools named ${tool.name}; give one another name`));

    const history = Object.assign(new HistoryOptions(), settings.history);
    failBoot(
      fillAndValidate(history, options.history ?? {}).map((problem) => `the agent "${name}": history.${problem}`),
    );

    const methods = type.prototype as Required<AguiAgentMethods>;
    return {
      name,
      locate,
      adapter,
      clientContext,
      history,
      guard: await guardsOf(resolver, module, type, methods[adapter ? 'create' : 'run']),
      options: options.options,
      tools: byName,
      capabilities: capabilitiesOf(options, adapter, tools, settings),
      whenBusy: options.whenBusy ?? settings.whenBusy,
      durable,
    };
  }
}

async function mayAccess(agent: ServedAgent, { user, request }: Required<AguiCaller>): Promise<boolean> {
  const instance = await agent.locate(request);
  return instance.canAccess ? Boolean(await instance.canAccess(user)) : true;
}

function declarationProblems(agent: Declared, all: Declared[]): string[] {
  const { name, adapter, whenBusy = 'reject' } = agent.options;
  const method = adapter ? 'create' : 'run';
  const first = all.find((other) => other.options.name === name)!;
  const problems = [
    !/^\w[\w.-]{0,63}$/.test(name ?? '') && 'needs a name of at most 64 letters, digits, _, . or -',
    first !== agent && `repeats the name "${name}" of ${first.type.name}; rename one, or list it in one module only`,
    typeof (agent.type.prototype as AguiAgentMethods)[method] !== 'function' && `needs a ${method}(run) method`,
    !WHEN_BUSY.includes(whenBusy) && `needs a whenBusy of ${WHEN_BUSY.join(', ')}`,
  ];
  return problems.filter(Boolean).map((problem) => `the agent ${agent.type.name} ${problem}`);
}
