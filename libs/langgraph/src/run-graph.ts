import { randomUUID } from 'node:crypto';
import type { BaseMessage } from '@langchain/core/messages';
import { mergeConfigs, type RunnableConfig } from '@langchain/core/runnables';
import { Command, INTERRUPT } from '@langchain/langgraph';
import { afterPause, claimAnswers, type AgentWriter, type RunResult } from '../../adapter/src/index.js';
import { RUN_TOOLS } from './agui-tools.js';
import { Branch } from './branch.js';
import { BufferedRecords } from './checkpoints/buffered-records.js';
import { ThreadCheckpointSaver } from './checkpoints/thread-checkpoint-saver.js';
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
import type { LangGraphAgent, LangGraphContext, LangGraphItem } from './types.js';

export async function run(
  agent: LangGraphAgent,
  context: LangGraphContext,
  writer: AgentWriter,
): Promise<RunResult<LangGraphItem>> {
  const graphRun = new GraphRun(agent, context, writer);
  try {
    return await graphRun.run();
  } catch (error) {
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
  private saver!: ThreadCheckpointSaver;
  private resumed = false;

  constructor(
    agent: LangGraphAgent,
    private readonly context: LangGraphContext,
    private readonly writer: AgentWriter,
  ) {
    const branch = (this.branch = new Branch(context));
    this.records = new BufferedRecords(context.records);
    // The writer's calls are those whose results have not reached the graph's state yet.
    for (const [id, name] of branch.last?.openCalls ?? []) writer.continueCall(id, name);
    this.tools = new RunTools(context, writer);
    this.runnable = runnableOf(agent, this.tools, completePausedTurn);
    this.outputs = new NodeOutputs(this.tools, new Rewrites(writer, context, branch.news));
    this.observer = new GraphObserver(writer, this.tools, this.outputs, branch.userIds);
    this.state = new StateSync(context.options?.stateKeys ?? [], this.runnable.graph, context.run.state);
  }

  /** `createAgent` can go on from its calls and their results. Any other graph would run its nodes again. */
  get repeatable(): boolean {
    const { toolStarted } = this.observer;
    if (!this.runnable.modelNode) return !toolStarted && !this.outputs.progressed;
    return this.tools.commands.size === 0 && !(this.resumed && toolStarted);
  }

  async run(): Promise<RunResult<LangGraphItem>> {
    const { last, news, segments, change } = this.branch;
    const answers = this.context.run.resume;
    this.saver = await ThreadCheckpointSaver.open(this.records, segments, this.segment);
    if (change) await this.editMessages((messages) => this.branch.fit(messages));

    if (last && answers.some(({ status }) => status === 'resolved')) await claimAnswers(this.context, last.segment);
    const { open, held: unread } = afterPause(this.context.run, news);
    const resume = last?.waits && open ? resumeMap(last.waits, this.context.run) : undefined;
    if (!resume) {
      const cancelled = answers.some(({ status }) => status === 'cancelled');
      if (cancelled && news.every(({ role }) => role !== 'user')) return {};
      const stored = last?.openCalls || last?.waits ? messagesIn(await this.values()) : [];
      this.writer.calls.clear();
      const messages = await applyMasks(this.context.records, this.branch.input(stored));
      return this.finish(await this.stream({ messages, ...(await this.update()) }));
    }

    this.resumed = true;
    for (const [id, type, data] of last?.commands ?? []) {
      this.tools.commands.set(id, new Command(await this.saver.serde.loadsTyped(type, data)));
    }
    const { modelNode } = this.runnable;
    const holdModel = unread.length > 0 && modelNode !== undefined;
    const command = new Command({ resume, update: await this.update() });
    const raised = await this.stream(command, holdModel ? { interruptBefore: [modelNode] } : {});
    if (unread.length === 0 || raised.some(({ id }) => id !== BREAKPOINT || !holdModel)) {
      return this.finish(
        raised,
        unread.map(({ id }) => id),
      );
    }
    return this.finish(await this.stream({ messages: unread.flatMap(toLangChain) }));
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
      signal: AbortSignal.any([this.context.run.signal, this.outputs.endings.signal]),
      streamMode: stateKeys.length > 0 ? ['updates', 'values'] : ['updates'],
      // A run that is stopped or fails is not continued from a checkpoint, so only the last one is of use.
      durability: 'exit',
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

  private async finish(raised: RaisedInterrupt[], unread: string[] = []): Promise<RunResult<LangGraphItem>> {
    const { calls, interrupts } = this.writer;
    const waits = raised.map((each) => {
      const { wait, interrupts: asked } = describeInterrupt(each, calls, this.runnable.tools);
      for (const interrupt of asked) interrupts.push({ ...this.observer.interruptOrigins.get(wait.id), ...interrupt });
      return wait;
    });
    // The graph's state never gets a result for a call that the provider ran.
    const openCalls: [string, string][] = [...calls].flatMap(([id, call]) =>
      call.providerExecuted ? [] : [[id, call.name]],
    );
    const commands: LangGraphItem['commands'] = [];
    for (const [id, { update, goto, graph }] of this.tools.commands) {
      if (calls.has(id)) commands.push([id, ...(await this.saver.serde.dumpsTyped({ update, goto, graph }))]);
    }
    const { blankReplies, result } = this.outputs;
    if (blankReplies.size > 0) await this.editMessages((all) => all.filter(({ id }) => !blankReplies.has(id)));
    await this.records.flush();
    const item = {
      segment: this.segment,
      segments: this.saver.log.liveSegments(),
      window: this.branch.window,
      ...(waits.length > 0 && { waits }),
      ...(openCalls.length > 0 && { openCalls }),
      ...(commands.length > 0 && { commands }),
      ...(unread.length > 0 && { unread }),
    };
    return { items: [item], result };
  }
}
