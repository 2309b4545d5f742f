import {
  getFunctionResponses,
  isBaseAgent,
  isLlmAgent,
  isRunnableRoot,
  requiresUserInput,
  Runner,
  StreamingMode,
  type BaseNode,
  type Event,
} from '@google/adk';
import {
  adapterError,
  claimAnswers,
  type AdapterTool,
  type AgentWriter,
  type RunResult,
} from '../../adapter/src/index.js';
import { AgentTree, isBuiltIn, namesBelow, type Steps } from './agent-tree.js';
import { Durability } from './durability.js';
import { DurableCalls } from './durable-calls.js';
import { DurableOutput } from './durable-output.js';
import { carriedAfter, startOf, textOf, withoutReplayed, type Start } from './history.js';
import { InputGuard } from './input-guard.js';
import { AppHooks, isCallLimit, isPluginError } from './internals.js';
import { ModelCalls } from './model-calls.js';
import { RunPlugin } from './run-plugin.js';
import { RunSession } from './run-session.js';
import { runSubagent } from './subagent.js';
import { Translator } from './translator.js';
import type { AdkContext, AdkItem, Carried, GoogleAdkAgent } from './types.js';
import { interruptsOf, replyTo, waitsIn, type Wait } from './waits.js';

export interface Scope {
  context: AdkContext;
  writer: AgentWriter;
  tools: AdapterTool[];
  durability?: Durability;
  /** Behind an `AgentTool`: the served tree's call that this is part of. */
  call?: string;
}

/** `memory.reached` is how far the run had come when it failed, in case the module starts it again with less history. */
export async function run(
  agent: GoogleAdkAgent,
  context: AdkContext,
  writer: AgentWriter,
  memory: { reached?: Carried },
): Promise<RunResult<AdkItem>> {
  if (!isRunnableRoot(agent)) throw new Error('create() must return an ADK agent or a Workflow.');
  const { lastItem } = context;
  const earlier = !memory.reached && lastItem?.progress?.runId === context.run.runId ? lastItem.progress : undefined;
  const history = withoutReplayed(context, earlier?.id);
  // From here on, a next attempt is given the answers again, and a node gets the outcomes of its calls.
  if (!earlier && (context.run.resume.length > 0 || !isLlmAgent(agent))) await context.checkpoint?.({ repeats: true });
  const lastEvent = history.findLast(({ items }) => items)?.items?.[0]?.events.at(-1);
  if (lastEvent) await claimAnswers(context, lastEvent.id);
  const before = memory.reached ?? (lastItem?.root === agent.name ? lastItem.carried : undefined);
  const start = startOf(agent, history, context.run, before);
  if (earlier?.hasReadInput) start.message = undefined;
  const base = { root: agent.name, events: [], carried: before };
  const durability = context.checkpoint && new Durability(context, writer, base, earlier);
  const agentRun = new AgentRun(agent, start, { context, writer, tools: context.tools, durability });
  const carried = (): Carried => carriedAfter({ ...before, state: start.state }, agentRun.events);
  if ((isBaseAgent(agent) && !isBuiltIn(agent)) || (earlier && !isLlmAgent(agent))) writer.restartable = false;
  await agentRun
    .execute()
    .finally(() => durability?.close())
    .catch((error: unknown) => {
      memory.reached = carried();
      throw isCallLimit(error) ? adapterError('max_turns', error) : error;
    });
  const item = { ...agentRun.item(), includes: durability?.id };
  writer.interrupts.push(...interruptsOf(waitsIn(item.events)));
  return { items: [item, { root: agent.name, events: [], carried: carried() }], result: agentRun.output };
}

/** One invocation of an agent tree: the served one, or one behind an `AgentTool`. */
export class AgentRun implements Steps {
  /** The last agent's typed answer, or what a workflow's last function returned. */
  output: unknown;
  readonly recorded?: DurableOutput;
  private readonly translator: Translator;
  private readonly tree?: AgentTree;
  private readonly session: RunSession;
  private readonly hooks: AppHooks;
  private readonly input: InputGuard;
  private readonly model: ModelCalls;
  private hasSteps = false;
  private readonly key: { appName: string; userId: string; id: string };

  constructor(
    private readonly agent: GoogleAdkAgent,
    private readonly start: Start,
    private readonly scope: Scope,
  ) {
    const { agent: appName, user, threadId: id } = scope.context.run;
    // Memory and artifact services key on this, and two tenants may each have a user of one id.
    const userId = [user.tenant ?? [], user.id].flat().map(encodeURIComponent).join(':');
    this.key = { appName, userId, id };
    const waits = waitsIn(start.pause?.events ?? []);
    this.translator = new Translator(scope.writer);
    if (isBaseAgent(agent)) {
      this.tree = new AgentTree(agent, this, new Set(waits.map(({ event }) => event.author)), start.pause?.finished);
    }
    this.session = new RunSession(
      this.key,
      start,
      waits.flatMap(({ event }) => nodeInputBefore(event, start.events)),
    );
    this.hooks = new AppHooks(scope.context.options?.plugins ?? []);
    this.input = new InputGuard(start, this.session, scope.writer);
    this.model = new ModelCalls(scope.tools, this.translator, this.hooks, this.input);
    if (scope.durability && !scope.call) {
      this.recorded = new DurableOutput(scope.durability, this.session);
      scope.durability.hasReadInput = () => this.input.isRead;
    }
    if (waits.length > 0) this.answer(waits);
  }

  async execute(): Promise<void> {
    const { context, writer, durability, call } = this.scope;
    const arrivals = this.recorded && durability?.arrivals;
    const { runConfig, plugins = [], ...services } = context.options ?? {};
    const plugin = new RunPlugin(
      this.translator,
      this.model,
      this.hooks,
      this,
      (tool, args, toolContext) =>
        runSubagent(tool, args, toolContext, this.scope, (...inner) => new AgentRun(...inner)),
      durability && new DurableCalls(durability, writer, call),
    );
    this.session.precede = (event) => plugin.droppedResults(event);
    this.session.onInput = (content) => this.input.passed(content);
    const runner = new Runner({
      ...services,
      appName: this.key.appName,
      agent: this.tree?.root ?? this.agent,
      sessionService: this.session,
      plugins: [...(arrivals ? [arrivals] : []), plugin, ...plugins],
    });

    const events = runner.runAsync({
      userId: this.key.userId,
      sessionId: this.key.id,
      newMessage: this.start.input,
      runConfig: { streamingMode: StreamingMode.SSE, ...runConfig },
      abortSignal: writer.signal,
    });
    try {
      for await (const event of events) {
        this.model.noteEvent(event);
        this.show(event);
        if (arrivals) arrivals.isPassing = false;
        if (!event.partial) this.recorded?.observe(event, this.translator.replyOf(event.author));
        if (event.errorCode) this.fail(event);
      }
      if (this.tree && !writer.signal.aborted) this.model.end(this.model.speakers);
    } catch (error) {
      if (arrivals) arrivals.isPassing = false;
      if (this.hasSteps && writer.calls.size > 0) this.noteProgress();
      if (isPluginError(error)) this.input.block();
      if (!this.tree) this.model.rethrow();
      throw error;
    }
  }

  /** What the run has added to the session. */
  get events(): Event[] {
    return this.session.added;
  }

  item(): AdkItem {
    const { events } = this;
    const withheld = this.input.withhold();
    if (withheld !== undefined) this.scope.context.withholdInput(withheld);
    const finished = this.tree && events.some(requiresUserInput) ? [...this.tree.finished] : undefined;
    return { root: this.agent.name, events, finished };
  }

  startStep(step: BaseNode): void {
    this.hasSteps = true;
    if (!isBuiltIn(step)) this.noteProgress();
    this.scope.writer.startStep(step.name);
  }

  finishStep(step: BaseNode): void {
    this.noteProgress();
    // ADK goes on to the next step with whatever text there is.
    if (!this.scope.writer.signal.aborted) this.model.end([step.name, ...(isBaseAgent(step) ? namesBelow(step) : [])]);
    this.scope.writer.finishStep(step.name);
  }

  private noteProgress(): void {
    this.scope.writer.restartable = false;
  }

  private show(event: Event): void {
    const { author, partial, content, output, nodeInfo } = event;
    // A function node's output is data for the next node, which ADK also renders as content.
    if (output !== undefined && !nodeInfo?.messageAsOutput) return void (this.output = output);
    if (!this.recorded?.isReplayed(event)) this.translator.write(event);
    const text = partial ? '' : textOf(content);
    if (!text && output === undefined) return;
    const speaker = this.model.agentNamed(author) ?? this.tree?.root.findAgent(author ?? '');
    const typed = isLlmAgent(speaker) && speaker.outputSchema;
    this.output = typed ? (output ?? parseJson(text)) : undefined;
    // The runner signs a plugin's answer `model`. A cache gives a reply back with its finish reason.
    if ((author === 'model' || isBuiltIn(speaker)) && !event.finishReason) this.input.noteAnswer();
  }

  private fail(event: Event): void {
    const { author, errorCode: code, errorMessage = 'no detail' } = event;
    this.model.noteError(event);
    // A workflow may try a node without output again, and throws by itself if it gives up.
    if (event.nodeInfo && (event.output === undefined || !this.model.speakers.includes(author))) return;
    this.model.end([author]);
    throw Object.assign(new Error(`${author} failed (${code}): ${errorMessage}`), { code });
  }

  private answer(waits: Wait[]): void {
    const { events, unread = [] } = this.start;
    const pausedAt = events.findLastIndex(requiresUserInput);
    const answered = new Set(
      events.slice(pausedAt).flatMap((event) => getFunctionResponses(event).map(({ id }) => id)),
    );
    const { results, answers, runsTools } = replyTo(waits, this.scope.context.run, (id) => answered.has(id));
    for (const result of results) this.translator.write(result, 'not_run');
    this.session.add(results, { keep: true });
    if (runsTools) this.session.held = [...unread];
    else this.session.add(unread, { keep: false });
    this.session.add([answers], { keep: true });
  }
}

/** A callback's answer, for one, need not follow the agent's schema. */
function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The user event with which a workflow started the node that made `event`. */
function nodeInputBefore(event: Event, events: Event[]): Event[] {
  if (!event.nodeInfo) return [];
  const position = events.findIndex(({ id }) => id === event.id);
  const before = events.slice(0, position);
  const input = before.findLast(
    (each) => each.author === 'user' && each.branch === event.branch && getFunctionResponses(each).length === 0,
  );
  return input ? [input] : [];
}
