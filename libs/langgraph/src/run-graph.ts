import { randomUUID } from 'node:crypto';
import { mergeConfigs, type RunnableConfig } from '@langchain/core/runnables';
import { Command, INTERRUPT } from '@langchain/langgraph';
import { adapterError, finishedEvent, type Emit } from '../../../src/index.js';
import { RUN_TOOLS } from './agui-tools.js';
import { Branch } from './branch.js';
import { CallLedger } from './call-ledger.js';
import { ThreadCheckpointSaver } from './checkpoints/thread-checkpoint-saver.js';
import { GraphObserver } from './graph-observer.js';
import { runnableOf, type Runnable } from './graph.js';
import { BREAKPOINT, describeInterrupt, resumeMap, type RaisedInterrupt } from './interrupts.js';
import { toLangChain } from './messages.js';
import { messagesIn } from './node-messages.js';
import { RunTools } from './run-tools.js';
import { StateSync } from './state-sync.js';
import type { LangGraphAgent, LangGraphContext } from './types.js';

export async function runGraph(agent: LangGraphAgent, context: LangGraphContext, emit: Emit): Promise<void> {
  try {
    await new GraphRun(agent, context, emit).run();
  } catch (error) {
    const limited = (error as { lc_error_code?: string } | undefined)?.lc_error_code === 'GRAPH_RECURSION_LIMIT';
    throw limited ? adapterError('max_turns', error) : error;
  }
}

class GraphRun {
  private readonly segment = randomUUID();
  private readonly branch: Branch;
  private readonly calls: CallLedger;
  private readonly tools: RunTools;
  private readonly runnable: Runnable;
  private readonly observer: GraphObserver;
  private readonly state: StateSync;
  private saver!: ThreadCheckpointSaver;

  constructor(
    agent: LangGraphAgent,
    private readonly context: LangGraphContext,
    private readonly emit: Emit,
  ) {
    this.branch = new Branch(context.history);
    this.calls = new CallLedger(emit, this.branch.last?.openCalls ?? []);
    this.tools = new RunTools(context, this.calls);
    this.runnable = runnableOf(agent, this.tools);
    this.observer = new GraphObserver(context, emit, this.calls, this.tools);
    this.state = new StateSync(context.options?.stateKeys ?? [], this.runnable.graph, context.run.state);
  }

  async run(): Promise<void> {
    const { last, news, segments } = this.branch;
    const answers = this.context.run.resume;
    this.saver = await ThreadCheckpointSaver.open(this.context.records, [...segments, this.segment]);

    // A pause can be continued until the conversation has moved past it; an answer to it holds new messages back.
    const unread = news.filter((message) => message.role === 'user');
    const movedOn = news.some(({ role }) => role === 'assistant') || (unread.length > 0 && answers.length === 0);
    const resume = last?.waits && !movedOn ? resumeMap(last.waits, answers) : undefined;
    if (!resume) {
      const cancelled = answers.some(({ status }) => status === 'cancelled');
      if (cancelled && unread.length === 0) return;
      const stored = last?.openCalls || last?.waits ? messagesIn(await this.values()) : [];
      this.calls.open.clear();
      return this.finish(await this.stream({ messages: this.branch.input(stored), ...(await this.update()) }));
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
    this.finish(await this.stream({ messages: unread.flatMap(toLangChain) }));
  }

  /** `__pregel_checkpointer` is how LangGraph lends a checkpointer to a subgraph; it has no public counterpart. */
  private configurable(checkpointId?: string): RunnableConfig {
    const lent = { __pregel_checkpointer: this.saver, [RUN_TOOLS]: this.tools };
    return { configurable: { thread_id: this.context.run.threadId, checkpoint_id: checkpointId, ...lent } };
  }

  /** The latest checkpoint's state. Naming it leaves out the writes of an unfinished step, which new input discards. */
  private async values(): Promise<Record<string, unknown>> {
    const id = this.saver.latestId(this.context.run.threadId);
    return id ? ((await this.runnable.graph.getState(this.configurable(id))).values as Record<string, unknown>) : {};
  }

  private update(): Promise<Record<string, unknown>> {
    return this.state.update(() => this.values());
  }

  private async stream(input: unknown, extra: object = {}): Promise<RaisedInterrupt[]> {
    const { stateKeys = [], ...options } = this.context.options ?? {};
    const chunks = await this.runnable.stream(input, {
      ...mergeConfigs<RunnableConfig>(options, this.configurable(), { callbacks: [this.observer] }),
      ...extra,
      signal: this.context.run.signal,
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

  private finish(raised: RaisedInterrupt[], unread: string[] = []): void {
    const described = raised.map((each) => describeInterrupt(each, this.calls, this.runnable.tools));
    const openCalls = [...this.calls.open].map(([id, { name }]): [string, string] => [id, name]);
    this.context.keep([
      {
        segment: this.segment,
        ...(described.length > 0 && { waits: described.map(({ wait }) => wait) }),
        ...(openCalls.length > 0 && { openCalls }),
        ...(unread.length > 0 && { unread }),
      },
    ]);
    const interrupts = described.flatMap(({ wait, interrupts: asked }) =>
      asked.map((interrupt) => ({ ...this.observer.interruptOrigins.get(wait.id), ...interrupt })),
    );
    this.emit(finishedEvent(this.context.run, interrupts));
  }
}
