import {
  EventType,
  randomUUID,
  type AgentSubscriber,
  type AGUIEvent,
  type Message,
  type ResumeEntry,
  type RunFinishedOutcome,
  type UserMessage,
} from '@ag-ui/client';
import type { AguiClient, AguiClientConfig } from 'nestjs-agui/client';
import { CoalescingAgent } from './coalescing-agent.js';
import { logEvent, logRequest, type LogRow } from './event-log.js';
import { failRunning, markEvent, type Mark } from './marks.js';
import { promptsFor, type Prompt, type Reply } from './prompts.js';
import { runParameters } from './settings.js';
import { Store } from './store.js';
import { groupTurns, type Turn } from './turns.js';

export interface ConversationView {
  phase: 'idle' | 'loading' | 'running' | 'stopping';
  /** Whether the server has this thread yet. */
  stored: boolean;
  rejoining: boolean;
  turns: Turn[];
  state: unknown;
  prompts: Prompt[];
  log: LogRow[];
  /** Why the last request was refused or lost. */
  problem?: Error;
}

export interface ConversationConfig {
  connection: AguiClientConfig;
  agentName: string;
  /** Left out for a new thread. */
  threadId?: string;
  /** Called when a run starts or ends, which changes the thread on the server. */
  onActivity(conversation: Conversation): void;
}

/** One thread, and everything that a user can do in it. */
export class Conversation {
  readonly view: Store<ConversationView>;
  readonly agentName: string;
  readonly threadId: string;
  readonly client: AguiClient;
  private readonly agent: CoalescingAgent;
  private marks: Mark[] = [];
  private log: LogRow[] = [];
  private frameRequested = false;
  private closed = false;
  private historyMissing = false;

  constructor(private readonly config: ConversationConfig) {
    const { connection, agentName, threadId } = config;
    const rejoin = { onChange: (rejoining: boolean) => this.publish({ rejoining }) };
    this.agent = new CoalescingAgent({ ...connection, agent: agentName, threadId, transcript: 'full', rejoin });
    this.agentName = agentName;
    this.threadId = this.agent.threadId;
    this.client = this.agent.client;
    const empty = { turns: [], state: {}, prompts: [], log: [] };
    this.view = new Store<ConversationView>({ phase: 'idle', stored: Boolean(threadId), rejoining: false, ...empty });
  }

  /** Loads the thread, and follows its run if one is live. */
  async load(): Promise<void> {
    this.marks = [];
    const found = await this.follow('loading', (subscriber) => this.agent.connectAgent({}, subscriber));
    this.historyMissing = this.view.get().problem !== undefined;
    if (!found && !this.historyMissing) this.publish({ stored: false });
  }

  /** Leaves the thread. A live run goes on without this page. */
  close(): void {
    this.closed = true;
    void this.agent.detachActiveRun();
  }

  /** Resolves to false if the server refused the message. */
  async send(content: UserMessage['content']): Promise<boolean> {
    // Without the history, the server would take this for a new first message.
    if (this.historyMissing) await this.load();
    if (this.historyMissing) return false;
    return this.run([...this.agent.messages, { id: randomUUID(), role: 'user', content }]);
  }

  edit(question: UserMessage, content: UserMessage['content']): Promise<boolean> {
    return this.run([...this.messagesBefore(question), { id: randomUUID(), role: 'user', content }]);
  }

  regenerate(question: UserMessage): Promise<boolean> {
    const marks = this.marks.filter(({ turnId }) => turnId !== question.id);
    return this.run([...this.messagesBefore(question), question], { marks });
  }

  stop(): void {
    this.publish({ phase: 'stopping' });
    this.agent.abortRun();
  }

  /** The run continues once every prompt has its reply. */
  reply(prompt: Prompt, reply: Reply): void {
    this.publish({
      prompts: this.view.get().prompts.map((open) => (open.id === prompt.id ? { ...open, reply } : open)),
    });
    void this.continueIfAnswered();
  }

  async setState(state: unknown): Promise<void> {
    if (this.view.get().stored) await this.client.updateThread(this.threadId, { state });
    this.agent.state = state;
    this.publish();
  }

  clearLog(): void {
    this.log = [];
    this.publish();
  }

  dismissProblem(): void {
    this.publish({ problem: undefined });
  }

  private messagesBefore({ id }: UserMessage): Message[] {
    const { messages } = this.agent;
    return messages.slice(
      0,
      messages.findIndex((message) => message.id === id),
    );
  }

  private async continueIfAnswered(): Promise<void> {
    const { prompts } = this.view.get();
    const replies = prompts.flatMap(({ reply }) => reply ?? []);
    if (this.closed || replies.length === 0 || replies.length < prompts.length) return;

    const resume = replies.filter((reply) => 'interruptId' in reply);
    const results = replies.filter((reply) => 'toolCallId' in reply);
    if (await this.run([...this.agent.messages, ...results], { resume: resume.length ? resume : undefined })) return;
    this.publish({ prompts: prompts.map((prompt) => ({ ...prompt, reply: undefined })) });
  }

  /** Shows `messages` at once, and takes them back if the server refuses the run. */
  private async run(messages: Message[], options: { marks?: Mark[]; resume?: ResumeEntry[] } = {}): Promise<boolean> {
    const before = [this.agent.messages, this.marks] as const;
    [this.agent.messages, this.marks] = [messages, options.marks ?? this.marks];
    const parameters = { ...runParameters(), resume: options.resume };
    const started = await this.follow('running', (subscriber) => this.agent.runAgent(parameters, subscriber));
    if (!started) {
      [this.agent.messages, this.marks] = before;
      this.publish();
    }
    return started;
  }

  /** Resolves, when the stream has ended, to whether it ever started. */
  private async follow(phase: 'loading' | 'running', open: (subscriber: AgentSubscriber) => unknown): Promise<boolean> {
    const replayed = phase === 'loading';
    const requestedAt = performance.now();
    let started = false;
    let outcome: RunFinishedOutcome | undefined;
    let problem: Error | undefined;

    this.publish({ phase, problem });
    await open({
      onRunInitialized: ({ input }) => {
        const shown = replayed ? { threadId: this.threadId } : { ...input, messages: input.messages.slice(-1) };
        this.log = logRequest(this.log, replayed ? 'Connect' : `Run ${this.agentName}`, shown);
      },
      onEvent: (parameters) => {
        const event = parameters.event as AGUIEvent;
        const at = performance.now() - requestedAt;
        this.log = logEvent(this.log, { at, event });
        this.marks = markEvent(this.marks, event, { messages: parameters.messages, at, replayed });
        if (event.type === EventType.RUN_FINISHED) outcome = event.outcome;
        this.publishNextFrame();
      },
      onRunStartedEvent: () => {
        started = true;
        this.publish({ stored: true, prompts: [] });
        if (!replayed) this.config.onActivity(this);
      },
      onMessagesSnapshotEvent: () => {
        if (this.view.get().phase === 'loading') this.view.update({ phase: 'running' });
      },
      onRunFailed: ({ error }) => {
        problem = error;
        this.marks = failRunning(this.marks);
        // The page shows it, so the agent need not log and rethrow it.
        return { messages: undefined, stopPropagation: true };
      },
    });

    const prompts = started ? promptsFor(outcome, this.agent.messages) : this.view.get().prompts;
    this.publish({ phase: 'idle', rejoining: false, problem, prompts });
    if (started) {
      this.config.onActivity(this);
      void this.continueIfAnswered();
    }
    return started;
  }

  /** However fast events arrive, the page is drawn once per frame. */
  private publishNextFrame(): void {
    if (this.frameRequested) return;
    this.frameRequested = true;
    requestAnimationFrame(() => {
      this.frameRequested = false;
      this.publish();
    });
  }

  private publish(changes?: Partial<ConversationView>): void {
    const turns = groupTurns(this.agent.messages, this.marks, this.view.get().turns);
    this.view.update({ turns, state: this.agent.state, log: this.log, ...changes });
  }
}
