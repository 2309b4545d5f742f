import type { Interrupt, UserMessage } from '@ag-ui/client';
import { AguiConversation, type AguiClient, type AguiClientConfig, type FrontendTool } from 'nestjs-agui/client';
import { approversOf } from './approvers.js';
import type { ConversationView } from './conversation-view.js';
import { isSameJson } from './format.js';
import { frontendTools, type FrontendCall } from './frontend-calls.js';
import { NEW_THREAD_BOX, Outbox } from './outbox.js';
import { poll } from './poll.js';
import { problemOf, type Problem } from './problems.js';
import { RunList } from './run-list.js';
import { requestSettings, runParameters } from './settings.js';
import { Store } from './store.js';
import { StreamWatcher } from './stream-watcher.js';
import { groupTurns, type Turn } from './turns.js';

export interface ConversationConfig {
  connection: AguiClientConfig;
  agentName: string;
  /** Left out for a new thread. */
  threadId?: string;
  /** Opens a new thread in place of this one. */
  startOver(): void;
}

/** How often a message that a reload has cut off is looked for, since the server may still be storing it. */
const LOOKS_FOR_MESSAGE = 2;

/** The client's conversation, with what the playground adds: progress, events, editable state and drafts. */
export class Conversation {
  readonly view: Store<ConversationView>;
  readonly agentName: string;
  readonly threadId: string;
  readonly client: AguiClient;
  readonly runs: RunList;
  private readonly chat: AguiConversation;
  private readonly outbox: Outbox;
  private readonly streams = new StreamWatcher(() => this.publishNextFrame());
  private readonly tools: FrontendTool[] = [];
  private frontendCall?: FrontendCall;
  private olderBranch?: string;
  /** Stands until the client reads another state than the one that it `replaces`. */
  private editedState?: { value: unknown; replaces: unknown };
  private problem?: Problem;
  private leave?: () => void;
  private looks = 0;
  private frameRequested = false;

  constructor(private readonly config: ConversationConfig) {
    const { connection, agentName, threadId } = config;
    // A few quick tries at a stream. After that the page says what is wrong, and polls.
    const options = { threadId, tools: this.tools, parameters: runParameters, rejoin: { attempts: 3 } };
    this.chat = new AguiConversation({ ...connection, ...options, agent: agentName });
    this.agentName = agentName;
    this.threadId = this.chat.threadId;
    this.client = this.chat.agent.client;
    this.runs = new RunList(this.client, this.threadId);
    this.outbox = new Outbox(this.threadId, threadId === undefined);
    this.view = new Store(this.currentView([]));
    this.chat.agent.subscribe({
      onRunInitialized: () => ({ state: this.state }),
      onRunStartedEvent: () => {
        this.olderBranch = undefined;
        void this.runs.refresh();
      },
      onCustomEvent: ({ event }) => void (event.name === 'nestjs-agui.continued' && this.runs.refresh()),
    });
    this.chat.agent.subscribe(this.streams.subscriber);
    this.followChat();
  }

  /** Loads the thread and keeps it up to date. Returns the function that leaves it; a live run goes on. */
  open(): () => void {
    const show = (call?: FrontendCall): void => {
      this.frontendCall = call;
      this.publish();
    };
    const isPending = async (toolCallId: string): Promise<boolean> =>
      (await this.client.getThread(this.threadId, { limit: 1 })).pendingToolCallIds.includes(toolCallId);
    const offerTools = (): void => void this.tools.splice(0, Infinity, ...frontendTools(isPending, show));
    const stopOffering = requestSettings.subscribe(offerTools);
    const stopPolling = poll(
      () => this.expectsChange(),
      () => this.refresh(),
    );
    offerTools();
    this.leave = this.chat.open();
    return () => {
      stopOffering();
      stopPolling();
      this.leave?.();
      this.leave = undefined;
    };
  }

  async refresh(): Promise<void> {
    if (this.runs.expectsChange) await this.runs.refresh();
    if ((await this.chat.refresh()) && this.problem?.isTransient) this.problem = undefined;
    this.publish();
    if (!this.outbox.isInDoubt || this.problem?.isTransient || ++this.looks < LOOKS_FOR_MESSAGE) return;
    if (this.chat.getSnapshot().stored) this.outbox.giveBack(this.outbox.box);
    else this.startOver();
  }

  /** Takes what was typed here to a new thread. */
  startOver(): void {
    this.outbox.giveBack(NEW_THREAD_BOX);
    if (this.leave) this.config.startOver();
  }

  /** Sends what is in the message box, and puts it back there unless the server accepts it. */
  async send(): Promise<void> {
    // A new message closes an open frontend call as not answered.
    if (this.frontendCall) this.chat.stop();
    await this.outbox.send(this.view.get().turns.length, (content) => this.act(this.chat.send(content), content));
    this.publish();
  }

  edit(question: UserMessage, content: UserMessage['content']): Promise<boolean> {
    return this.act(this.chat.edit(question.id, content), content);
  }

  regenerate(question: UserMessage): Promise<boolean> {
    return this.act(this.chat.regenerate(question.id));
  }

  answer({ id }: Interrupt, payload: unknown): Promise<boolean> {
    return this.act(this.chat.answer(id, payload));
  }

  dismiss({ id }: Interrupt): Promise<boolean> {
    return this.act(this.chat.dismiss(id));
  }

  stop(): void {
    this.chat.stop();
  }

  /** Shows the branch that ends with this run, or the newest. */
  async showBranch(runId?: string): Promise<void> {
    try {
      const newest = (await this.client.getThread(this.threadId, { limit: 1 })).turns.at(-1)!.runId;
      // The client does one thing at a time, so it first has to let go of a live run or a frontend call.
      this.leave?.();
      const isShown = await this.act(this.chat.showBranch(runId ?? newest));
      if (isShown) this.olderBranch = runId === newest ? undefined : runId;
      this.leave &&= this.chat.open();
    } catch (error) {
      this.problem = { ...problemOf(error), isTransient: false };
    }
    this.publish();
  }

  /** Replaces the state if it is still as `expected`. Otherwise it shows the state as it is, and resolves to false. */
  async replaceState(value: unknown, expected: unknown): Promise<boolean> {
    const { stored, state: replaces } = this.chat.getSnapshot();
    // The route changes only the newest branch. On any other, the state goes with the next run.
    const isOnServer = stored && !this.olderBranch;
    const current = isOnServer ? (await this.client.getThread(this.threadId, { limit: 1 })).state : this.state;
    const isUnchanged = isSameJson(current, expected);
    if (isUnchanged && isOnServer) await this.client.updateThread(this.threadId, { state: value });
    this.editedState = { value: isUnchanged ? value : current, replaces };
    this.publish();
    return isUnchanged;
  }

  clearLog(): void {
    this.streams.log = [];
    this.publish();
  }

  dismissProblem(): void {
    this.problem = undefined;
    this.publish();
  }

  private get state(): unknown {
    const { state } = this.chat.getSnapshot();
    return this.editedState && this.editedState.replaces === state ? this.editedState.value : state;
  }

  private expectsChange(): boolean {
    const { status, interrupts } = this.chat.getSnapshot();
    if (status === 'running' || this.view.get().phase === 'gone') return false;
    return (
      this.problem?.isTransient || this.outbox.isInDoubt || this.runs.expectsChange || interrupts.some(approversOf)
    );
  }

  /** Resolves to whether the server accepted a user's action. Only the user repeats one that it did not. */
  private async act(action: Promise<boolean>, sent?: UserMessage['content']): Promise<boolean> {
    this.dismissProblem();
    if (await action) return true;
    const { error, status } = this.chat.getSnapshot();
    if (error && status !== 'unavailable') this.problem = { ...problemOf(error, sent), isTransient: false };
    this.publish();
    return false;
  }

  /** The client forgets an error when it tries again. The page shows it until the thread has been read. */
  private followChat(): void {
    let before = this.chat.getSnapshot();
    this.chat.subscribe(() => {
      const now = this.chat.getSnapshot();
      // Only a read of the thread makes a new list of calls.
      if (now.calls !== before.calls) {
        this.streams.noteRead(now.turns);
        void this.runs.refresh();
        if (this.problem?.isTransient || !before.stored) this.problem = undefined;
      }
      if (now.error && now.error !== before.error) this.problem = problemOf(now.error);
      if (now.status === 'running' && before.status === 'running') this.publishNextFrame();
      else this.publish();
      before = now;
    });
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

  private publish(): void {
    this.view.set(this.currentView(this.view.get().turns));
  }

  private currentView(previous: Turn[]): ConversationView {
    const snapshot = this.chat.getSnapshot();
    const { status, stored, reconnecting, calls, interrupts } = snapshot;
    const { state, frontendCall, olderBranch, problem, outbox, streams } = this;
    const turns = groupTurns(snapshot, streams, previous);
    outbox.confirmIfAmong(turns);
    const missing = outbox.isInDoubt ? 'loading' : 'gone';
    const isMissing = problem?.code === 'thread_not_found';
    return {
      phase: isMissing ? missing : frontendCall ? 'idle' : status,
      problem: isMissing ? undefined : problem,
      box: outbox.box,
      log: streams.log,
      stored,
      reconnecting,
      turns,
      calls,
      state,
      interrupts,
      frontendCall,
      olderBranch,
    };
  }
}
