import { getFunctionResponses, isBaseAgent, requiresUserInput, Runner, StreamingMode, type Event } from '@google/adk';
import { adapterError, type AdapterTool, type Emit } from '../../../src/index.js';
import { AgentTree } from './agent-tree.js';
import { EventWriter } from './event-writer.js';
import type { Start } from './history.js';
import { ModelCalls } from './model-calls.js';
import { RunSession } from './run-session.js';
import { runSubagent } from './subagent.js';
import { RunPlugin } from './run-plugin.js';
import type { AdkContext, AdkItem, GoogleAdkAgent } from './types.js';
import { replyTo, waitsIn, type Wait } from './waits.js';

export interface Scope {
  context: AdkContext;
  emit: Emit;
  tools: AdapterTool[];
  subagentRunId?: string;
}

/** One invocation of an agent tree: the served one, or one behind an `AgentTool`. */
export class AgentRun {
  /** What a workflow's last node returned, unless that was a message. */
  output: unknown;
  private readonly writer: EventWriter;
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
    this.writer = new EventWriter(scope.emit, scope.subagentRunId);
    if (isBaseAgent(agent)) {
      this.tree = new AgentTree(
        agent,
        this.writer,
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
      this.writer,
      new ModelCalls(context, tools, this.writer),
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

    // When one of several parallel agents fails, the others have to be stopped.
    const failure = new AbortController();
    const events = runner.runAsync({
      userId: this.key.userId,
      sessionId: this.key.id,
      newMessage: this.start.input,
      runConfig: { streamingMode: StreamingMode.SSE, ...runConfig },
      abortSignal: AbortSignal.any([context.run.signal, failure.signal]),
    });
    try {
      for await (const event of events) {
        // A workflow may retry a node, and throws by itself if it gives up. A reply that hit its length limit stands.
        if (event.errorCode && event.errorCode !== 'MAX_TOKENS' && !event.nodeInfo) {
          throw new Error(`${event.author} failed (${event.errorCode}): ${event.errorMessage ?? 'no detail'}`);
        }
        this.show(event);
      }
    } catch (error) {
      failure.abort();
      throw isCallLimit(error) ? adapterError('max_turns', error) : error;
    }
  }

  item(): AdkItem {
    const events = this.session.added;
    const finished = this.tree && events.some(requiresUserInput) ? [...this.tree.finished] : undefined;
    return { root: this.agent.name, events, finished };
  }

  private show(event: Event): void {
    if (event.output === undefined) return this.writer.write(event);
    // A node's output is data for the next node, which ADK also renders as content.
    const spoken = event.nodeInfo?.messageAsOutput === true;
    this.output = spoken ? undefined : event.output;
    if (spoken) this.writer.write(event);
  }

  private answer(waits: Wait[]): void {
    const { events, unread = [] } = this.start;
    const pausedAt = events.findLastIndex(requiresUserInput);
    const answered = new Set(
      events.slice(pausedAt).flatMap((event) => getFunctionResponses(event).map(({ id }) => id)),
    );
    const { results, answers, runsTools } = replyTo(waits, this.scope.context.run.resume, (id) => answered.has(id));
    for (const result of results) this.writer.write(result);
    this.session.add(results, { keep: true });
    if (runsTools) this.session.held = [...unread];
    else this.session.add(unread, { keep: false });
    this.session.add([answers], { keep: true });
  }
}

/** ADK has no class or code for this error. */
const isCallLimit = (error: unknown): boolean => String(error).includes('Max number of llm calls limit');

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
