import { randomUUID } from 'node:crypto';
import type { BaseMessage } from '@langchain/core/messages';
import { mergeConfigs, type RunnableConfig } from '@langchain/core/runnables';
import { Command, INTERRUPT } from '@langchain/langgraph';
import {
  afterPause,
  claimAnswers,
  type AgentWriter,
  type HistoryMessage,
  type RunResult,
} from '../../adapter/src/index.js';
import { RUN_TOOLS } from './agui-tools.js';
import { Branch } from './branch.js';
import { BufferedRecords } from './checkpoints/buffered-records.js';
import { inSegment } from './checkpoints/checkpoint-log.js';
import { ThreadCheckpointSaver } from './checkpoints/thread-checkpoint-saver.js';
import { Durability } from './durability.js';
import { Endings } from './endings.js';
import { GraphObserver } from './graph-observer.js';
import { lendCheckpointer, runnableOf, type Runnable } from './internals.js';
import { BREAKPOINT, describeInterrupt, resumeMap, type RaisedInterrupt } from './interrupts.js';
import { applyMasks } from './masked-results.js';
import { toLangChain } from './messages.js';
import { messagesIn } from './node-messages.js';
import { NodeOutputs } from './node-outputs.js';
import { completePausedTurn } from './replies/pause-turn.js';
import { Rewrites } from './rewrites.js';
import { RunTools } from './run-tools.js';
import { StateSync } from './state-sync.js';
import type { HistoryWindow, LangGraphAgent, LangGraphContext, LangGraphItem, Progress } from './types.js';
import { WorkInFlight } from './work-in-flight.js';

/** After an overflow, the module starts the run again with less history. `memory` tells that start from the first. */
export async function run(
  agent: LangGraphAgent,
  context: LangGraphContext,
  writer: AgentWriter,
  memory: { hasFailed?: boolean },
): Promise<RunResult<LangGraphItem>> {
  const graphRun = new GraphRun(agent, context, writer);
  try {
    return await graphRun.run(memory.hasFailed);
  } catch (error) {
    memory.hasFailed = true;
    writer.restartable = graphRun.repeatable;
    throw error;
  }
}

class GraphRun {
  private readonly segment = randomUUID();
  private readonly branch: Branch;
  private readonly records: BufferedRecords;
  private readonly tools: RunTools;
  private readonly runnable: Runnable;
  private readonly outputs: NodeOutputs;
  private readonly observer: GraphObserver;
  private readonly state: StateSync;
  private readonly durability?: Durability;
  private saver!: ThreadCheckpointSaver;
  private window: HistoryWindow | undefined;
  /** LangGraph's resume map, and the user messages that wait until the paused work is done. */
  private resume?: Record<string, unknown>;
  private unread: HistoryMessage[] = [];
  private resumed = false;
  private wasRepeatable = true;

  constructor(
    agent: LangGraphAgent,
    private readonly context: LangGraphContext,
    private readonly writer: AgentWriter,
  ) {
    const branch = (this.branch = new Branch(context));
    this.records = new BufferedRecords(context.records);
    this.window = branch.window;
    this.tools = new RunTools(context, writer);
    this.runnable = runnableOf(agent, this.tools, completePausedTurn);
    const endings = new Endings(writer);
    this.outputs = new NodeOutputs(endings, this.tools, new Rewrites(writer, context, branch.news));
    if (context.checkpoint) {
      const work = new WorkInFlight(writer, context.run);
      this.durability = new Durability(context, writer, work, endings, this.runnable.toolsNode, () => this.snapshot());
      this.tools.durability = this.durability;
    }
    this.observer = new GraphObserver(writer, this.tools, this.outputs, branch.userIds, this.durability);
    this.state = new StateSync(context.options?.stateKeys ?? [], this.runnable.graph, context.run.state);
  }

  /** `createAgent` can go on from its calls and their results. Any other graph would run its nodes again. */
  get repeatable(): boolean {
    const { toolStarted } = this.observer;
    if (!this.wasRepeatable) return false;
    if (!this.runnable.modelNode) return !toolStarted && !this.outputs.progressed;
    return this.tools.commands.size === 0 && !(this.resumed && toolStarted);
  }

  async run(isRestart = false): Promise<RunResult<LangGraphItem>> {
    const { last, news, segments, change, interrupted } = this.branch;
    if (interrupted && !isRestart) return this.goOn(interrupted, interrupted.progress!);
    const answers = this.context.run.resume;
    // From here on, a next attempt is given the answers again, and its nodes get the outcomes of their calls.
    if (!this.runnable.modelNode || last?.waits) await this.context.checkpoint?.({ repeats: true });
    await this.open(segments, last);
    if (change) await this.editMessages((messages) => this.branch.fit(messages));

    if (last && answers.some(({ status }) => status === 'resolved')) await claimAnswers(this.context, last.segment);
    const { open, held: unread } = afterPause(this.context.run, news);
    const resume = last?.waits && open ? resumeMap(last.waits, this.context.run) : undefined;
    if (!resume) {
      const cancelled = answers.some(({ status }) => status === 'cancelled');
      if (cancelled && news.every(({ role }) => role !== 'user')) return {};
      const stored = last?.openCalls || last?.waits ? messagesIn(await this.values()) : [];
      this.writer.calls.clear();
      this.tools.commands.clear();
      const messages = await applyMasks(this.context.records, this.branch.input(stored));
      return this.finish(await this.stream({ messages, ...(await this.update()) }));
    }

    this.resumed = true;
    this.resume = resume;
    this.unread = unread;
    return this.proceed(new Command({ resume, update: await this.update() }));
  }

  /** Goes on from the checkpoint of an earlier attempt. LangGraph runs the nodes that had not finished by then. */
  private async goOn(item: LangGraphItem, progress: Progress): Promise<RunResult<LangGraphItem>> {
    const { lost } = progress;
    // In a segment of its own, since the earlier attempt may have stored that one as it ended.
    await this.records.put(inSegment(progress.records, this.segment));
    await this.open([...progress.base, this.segment], item);
    for (const [id, text] of progress.arguments) this.writer.calls.get(id)!.arguments = text;
    for (const [key, value] of progress.shared) this.state.last.set(key, value);
    this.outputs.restore(progress.outputs);
    this.durability!.work.settle(lost);
    this.window = item.window;
    this.wasRepeatable = progress.repeatable;
    // LangGraph would give a node that has asked again the same answer for its new question.
    const used = await this.saver.replacedInterrupts();
    const answers = Object.entries(progress.resume ?? {}).filter(([id]) => !used.has(id));
    this.resume = Object.fromEntries(answers);
    this.unread = this.branch.news.filter(({ id }) => item.unread?.includes(id));
    return this.proceed(answers.length > 0 ? new Command({ resume: this.resume }) : null);
  }

  private async open(segments: string[], item: LangGraphItem | undefined): Promise<void> {
    this.saver = await (this.durability
      ? ThreadCheckpointSaver.openCompacting(this.records, segments, this.segment)
      : ThreadCheckpointSaver.open(this.records, segments, this.segment));
    // The writer's calls are those whose results have not reached the graph's state yet.
    for (const [id, name] of item?.openCalls ?? []) this.writer.continueCall(id, name);
    for (const [id, type, data] of item?.commands ?? []) {
      this.tools.commands.set(id, new Command(await this.saver.serde.loadsTyped(type, data)));
    }
  }

  /** Finishes the work that the graph was at, and then gives it the messages that have waited for that. */
  private async proceed(command: Command | null): Promise<RunResult<LangGraphItem>> {
    const { modelNode } = this.runnable;
    const holdModel = this.unread.length > 0 && modelNode !== undefined;
    const raised = await this.stream(command, holdModel ? { interruptBefore: [modelNode] } : {});
    if (this.unread.length === 0 || raised.some(({ id }) => id !== BREAKPOINT || !holdModel))
      return this.finish(raised);
    this.resume = undefined;
    return this.finish(await this.stream({ messages: this.unread.splice(0).flatMap(toLangChain) }));
  }

  private configurable(checkpointId?: string): RunnableConfig {
    const lent = { ...lendCheckpointer(this.saver), [RUN_TOOLS]: this.tools };
    return { configurable: { thread_id: this.context.run.threadId, checkpoint_id: checkpointId, ...lent } };
  }

  /** The latest checkpoint's state. Naming it leaves out the writes of an unfinished step, which new input discards. */
  private async values(): Promise<Record<string, unknown>> {
    const id = this.saver.latestId(this.context.run.threadId);
    return id ? ((await this.runnable.graph.getState(this.configurable(id))).values as Record<string, unknown>) : {};
  }

  private async editMessages(edit: (messages: BaseMessage[]) => BaseMessage[]): Promise<void> {
    const before = messagesIn(await this.values());
    const after = edit(before);
    const dropped = new Set(before.map(({ id }) => id));
    for (const { id } of after) dropped.delete(id);
    await this.saver.replaceMessages(after, dropped);
  }

  private update(): Promise<Record<string, unknown>> {
    return this.state.update(() => this.values());
  }

  private async stream(input: unknown, extra: object = {}): Promise<RaisedInterrupt[]> {
    const { endings } = this.outputs;
    const raised = await this.read(input, extra).catch((error: unknown) => {
      throw endings.explain(error);
    });
    endings.assertComplete();
    return raised;
  }

  private async read(input: unknown, extra: object): Promise<RaisedInterrupt[]> {
    const { stateKeys = [], ...options } = this.context.options ?? {};
    const chunks = await this.runnable.stream(input, {
      ...mergeConfigs<RunnableConfig>(options, this.configurable(), { callbacks: [this.observer] }),
      ...extra,
      signal: this.writer.signal,
      streamMode: stateKeys.length > 0 ? ['updates', 'values'] : ['updates'],
      // Only a durable run is continued from a checkpoint in its middle.
      durability: this.durability ? 'sync' : 'exit',
    });
    const raised = new Map<string, RaisedInterrupt>();
    for await (const [mode, payload] of chunks) {
      const interrupts = payload?.[INTERRUPT] as RaisedInterrupt[] | undefined;
      if (!interrupts && mode === 'values') this.state.publish(payload);
      for (const each of interrupts?.length === 0 ? [{ id: BREAKPOINT }] : (interrupts ?? []))
        raised.set(each.id, each);
    }
    await this.tools.settled();
    return [...raised.values()];
  }

  private async finish(raised: RaisedInterrupt[]): Promise<RunResult<LangGraphItem>> {
    const { calls, interrupts } = this.writer;
    const waits = raised.map((each) => {
      const { wait, interrupts: asked } = describeInterrupt(each, calls, this.runnable.tools);
      for (const interrupt of asked) interrupts.push({ ...this.observer.interruptOrigins.get(wait.id), ...interrupt });
      return wait;
    });
    const { blankReplies, result } = this.outputs;
    if (blankReplies.size > 0) await this.editMessages((all) => all.filter(({ id }) => !blankReplies.has(id)));
    const item = await this.item();
    await this.records.flush();
    return { items: [{ ...item, ...(waits.length > 0 && { waits }) }], result };
  }

  private async snapshot(): Promise<LangGraphItem> {
    const item = await this.item();
    const progress: Progress = {
      runId: this.context.run.runId,
      base: this.branch.segments,
      records: this.records.written,
      outputs: this.outputs.progress,
      lost: this.durability!.work.lost,
      arguments: item.openCalls?.map(([id]) => [id, this.writer.calls.get(id)?.arguments ?? '']) ?? [],
      resume: this.resume,
      shared: [...this.state.last].filter(([, value]) => value !== undefined),
      repeatable: this.repeatable,
    };
    return { ...item, progress };
  }

  private async item(): Promise<LangGraphItem> {
    const { calls } = this.writer;
    // The graph's state never gets a result for a call that the provider ran.
    const openCalls: [string, string][] = [...calls].flatMap(([id, call]) =>
      call.providerExecuted ? [] : [[id, call.name]],
    );
    const commands: LangGraphItem['commands'] = [];
    for (const [id, { update, goto, graph }] of this.tools.commands) {
      if (calls.has(id)) commands.push([id, ...(await this.saver.serde.dumpsTyped({ update, goto, graph }))]);
    }
    this.saver.compact();
    return {
      segment: this.segment,
      segments: this.saver.log.liveSegments(),
      window: this.window,
      ...(openCalls.length > 0 && { openCalls }),
      ...(commands.length > 0 && { commands }),
      ...(this.unread.length > 0 && { unread: this.unread.map(({ id }) => id) }),
    };
  }
}
