import {
  getFunctionResponses,
  isBaseAgent,
  isRunnableRoot,
  requiresUserInput,
  Runner,
  StreamingMode,
  type Event,
} from '@google/adk';
import {
  adapterError,
  claimAnswers,
  type AdapterTool,
  type AgentWriter,
  type RunResult,
} from '../../adapter/src/index.js';
import { AgentTree } from './agent-tree.js';
import { startOf, type Start } from './history.js';
import { isCallLimit } from './internals.js';
import { ModelCalls } from './model-calls.js';
import { RunSession } from './run-session.js';
import { runSubagent } from './subagent.js';
import { RunPlugin } from './run-plugin.js';
import { Translator } from './translator.js';
import type { AdkContext, AdkItem, GoogleAdkAgent } from './types.js';
import { interruptsOf, replyTo, waitsIn, type Wait } from './waits.js';

export interface Scope {
  context: AdkContext;
  writer: AgentWriter;
  tools: AdapterTool[];
}

export async function run(
  agent: GoogleAdkAgent,
  context: AdkContext,
  writer: AgentWriter,
): Promise<RunResult<AdkItem>> {
  if (!isRunnableRoot(agent)) throw new Error('create() must return an ADK agent or a Workflow.');
  const lastEvent = context.history.findLast(({ items }) => items)?.items?.[0]?.events.at(-1);
  if (lastEvent) await claimAnswers(context, lastEvent.id);
  const agentRun = new AgentRun(agent, startOf(agent, context), { context, writer, tools: context.tools });
  await agentRun.execute();
  const item = agentRun.item();
  writer.interrupts.push(...interruptsOf(waitsIn(item.events)));
  return { items: [item], result: agentRun.output };
}

/** One invocation of an agent tree: the served one, or one behind an `AgentTool`. */
export class AgentRun {
  /** What a workflow's last node returned, unless that was a message. */
  output: unknown;
  private readonly translator: Translator;
  private readonly tree?: AgentTree;
  private readonly session: RunSession;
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
      this.tree = new AgentTree(
        agent,
        scope.writer,
        new Set(waits.map(({ event }) => event.author)),
        start.pause?.finished,
      );
    }
    this.session = new RunSession(
      this.key,
      start,
      waits.flatMap(({ event }) => nodeInputBefore(event, start.events)),
    );
    if (waits.length > 0) this.answer(waits);
  }

  async execute(): Promise<void> {
    const { context, tools } = this.scope;
    const { runConfig, plugins = [], ...services } = context.options ?? {};
    const plugin = new RunPlugin(
      context,
      this.translator,
      new ModelCalls(tools, this.translator),
      (tool, args, toolContext) =>
        runSubagent(tool, args, toolContext, this.scope, (...inner) => new AgentRun(...inner)),
    );
    this.session.precede = (event) => plugin.droppedResults(event);
    const runner = new Runner({
      ...services,
      appName: this.key.appName,
      agent: this.tree?.root ?? this.agent,
      sessionService: this.session,
      plugins: [plugin, ...plugins],
    });

    const events = runner.runAsync({
      userId: this.key.userId,
      sessionId: this.key.id,
      newMessage: this.start.input,
      runConfig: { streamingMode: StreamingMode.SSE, ...runConfig },
      abortSignal: this.scope.writer.signal,
    });
    try {
      for await (const event of events) {
        // A workflow may retry a node, and throws by itself if it gives up. A reply that hit its length limit stands.
        if (event.errorCode && event.errorCode !== 'MAX_TOKENS' && !event.nodeInfo) {
          const { author, errorCode: code, errorMessage = 'no detail' } = event;
          throw Object.assign(new Error(`${author} failed (${code}): ${errorMessage}`), { code });
        }
        this.show(event);
      }
    } catch (error) {
      throw isCallLimit(error) ? adapterError('max_turns', error) : error;
    }
  }

  item(): AdkItem {
    const events = this.session.added;
    const finished = this.tree && events.some(requiresUserInput) ? [...this.tree.finished] : undefined;
    return { root: this.agent.name, events, finished };
  }

  private show(event: Event): void {
    if (event.output === undefined) return this.translator.write(event);
    // A node's output is data for the next node, which ADK also renders as content.
    const spoken = event.nodeInfo?.messageAsOutput === true;
    this.output = spoken ? undefined : event.output;
    if (spoken) this.translator.write(event);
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

/** The user event with which a workflow started the node that made `event`. */
function nodeInputBefore(event: Event, events: Event[]): Event[] {
  const before = event.nodeInfo
    ? events.slice(
        0,
        events.findIndex(({ id }) => id === event.id),
      )
    : [];
  const input = before.findLast(
    (each) => each.author === 'user' && each.branch === event.branch && getFunctionResponses(each).length === 0,
  );
  return input ? [input] : [];
}
