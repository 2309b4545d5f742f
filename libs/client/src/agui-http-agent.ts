import {
  enforceOutgoingInput,
  EventType,
  HttpAgent,
  type AgentCapabilities,
  type AgentConfig,
  type AgentSubscriber,
  type AGUIEvent,
  type BaseEvent,
  type Message,
  type RunAgentInput,
  type RunAgentParameters,
  type RunAgentResult,
} from '@ag-ui/client';
import { catchError, defer, EMPTY, from, mergeMap, tap, throwError, type Observable } from 'rxjs';
import { AguiClient } from './agui-client.js';
import { AguiHttpError } from './http-error.js';
import { rejoiningStream, type RejoinOptions } from './rejoining-stream.js';
import { stopOnAbort } from './stop-on-abort.js';
import { route, routeUrl, type AguiClientConfig, type RouteCall } from './transport.js';
import { trimTranscript } from './trim-transcript.js';
import { uploadAttachments } from './upload-attachments.js';

export interface AguiHttpAgentConfig extends AgentConfig, AguiClientConfig {
  /** The agent's name on the server. */
  agent: string;
  /**
   * `full` says that `messages` always holds the whole conversation. A transcript without any stored message
   * then starts the thread over, which is how a first message is edited under a new id.
   */
  transcript?: 'full';
  rejoin?: RejoinOptions;
}

type RunParameters = RunAgentParameters & { abortController?: AbortController };

/** An `HttpAgent` whose runs outlive their connection: it rejoins them, and stops them by asking the server. */
export class AguiHttpAgent extends HttpAgent {
  private config: AguiHttpAgentConfig;
  /** Tool messages that came from the server, so that they need not be sent back. */
  private storedResultIds = new Set<string>();
  /** The last load failed, so `messages` may lack the history. */
  private isHistoryMissing = false;

  constructor(config: AguiHttpAgentConfig) {
    const headers = typeof config.headers === 'function' ? {} : config.headers;
    super({ ...config, url: routeUrl(config.url, route`${config.agent}`), headers });
    this.config = config;
  }

  /** The thread routes, with this agent's address and credentials. */
  get client(): AguiClient {
    return new AguiClient(this.connection());
  }

  override getCapabilities(): Promise<AgentCapabilities> {
    return this.client.capabilities(this.config.agent);
  }

  override async runAgent(parameters?: RunParameters, subscriber?: AgentSubscriber): Promise<RunAgentResult> {
    if (this.isRunning) await this.takeOver();
    return super.runAgent(parameters, subscriber);
  }

  /** Loads the thread's messages, state and interrupts, and follows its live run to the end if it has one. */
  override async connectAgent(parameters?: RunParameters, subscriber?: AgentSubscriber): Promise<RunAgentResult> {
    if (this.isRunning) await this.takeOver();
    this.abortController = parameters?.abortController ?? new AbortController();
    // Merging would keep half-streamed reasoning, and the replay would then append to it.
    const replacing = this.subscribe({ onMessagesSnapshotEvent: () => ({ messages: [] }) });
    return super.connectAgent(parameters, subscriber).finally(replacing.unsubscribe);
  }

  override run(input: RunAgentInput): Observable<BaseEvent> {
    return defer(() => {
      const { signal } = this.abortController;
      const trimmed = trimTranscript(input.messages, this.storedResultIds);
      const uploading = uploadAttachments(trimmed, (file) => this.client.upload(file, signal));
      if (!uploading) return this.post(input, trimmed);
      return from(uploading).pipe(
        catchError((error: unknown) => (signal.aborted ? EMPTY : throwError(() => error))),
        mergeMap((messages) => this.post(input, messages)),
      );
    });
  }

  override clone(): AguiHttpAgent {
    const clone = super.clone() as AguiHttpAgent;
    clone.config = this.config;
    clone.storedResultIds = new Set(this.storedResultIds);
    clone.isHistoryMissing = this.isHistoryMissing;
    // The clone follows no stream, whatever the original is doing.
    clone.isRunning = false;
    return clone;
  }

  protected override connect({ threadId }: RunAgentInput): Observable<BaseEvent> {
    this.isHistoryMissing = true;
    return this.follow(threadId, { path: route`threads/${threadId}/events` }).pipe(
      catchError((error: unknown) => {
        const isNewThread = error instanceof AguiHttpError && error.code === 'thread_not_found';
        if (isNewThread) this.isHistoryMissing = false;
        return isNewThread ? EMPTY : throwError(() => error);
      }),
    );
  }

  /**
   * The stock agent refuses to send while it remembers an unanswered interrupt, even one that has expired or was
   * answered in another tab. Only the server knows, and it interrupts again if an answer is still due.
   */
  protected override onInitialize(input: RunAgentInput, subscribers: AgentSubscriber[]): Promise<void> {
    const remembered = this.pendingInterrupts;
    this.pendingInterrupts = [];
    const initialized = super.onInitialize(input, subscribers);
    this.pendingInterrupts = remembered;
    return initialized;
  }

  private post(input: RunAgentInput, messages: Message[]): Observable<AGUIEvent> {
    const isWhole = messages.length === input.messages.length && !this.isHistoryMissing;
    const transcript = isWhole ? this.config.transcript : undefined;
    const opening: RouteCall = {
      method: 'POST',
      path: route`${this.config.agent}`,
      query: { onDisconnect: 'continue', transcript },
      body: enforceOutgoingInput({ ...input, messages }, { maxEntries: this.maxEnforcedEntries }),
    };
    return this.follow(input.threadId, opening, input.runId);
  }

  private follow(threadId: string, opening: RouteCall, runId?: string): Observable<AGUIEvent> {
    return rejoiningStream(this.connection(), threadId, opening, this.config.rejoin).pipe(
      stopOnAbort(this.abortController.signal, (id) => this.client.stop(threadId, id), runId),
      tap((event) => this.note(event)),
    );
  }

  private note(event: AGUIEvent): void {
    if (event.type === EventType.RUN_STARTED) this.pendingInterrupts = [];
    if (event.type === EventType.TOOL_CALL_RESULT) this.storedResultIds.add(event.messageId);
    if (event.type === EventType.MESSAGES_SNAPSHOT) {
      this.isHistoryMissing = false;
      this.storedResultIds = new Set(event.messages.filter(({ role }) => role === 'tool').map(({ id }) => id));
    }
  }

  /** Chat windows stop and send at once. The last events of the old run must not overwrite the new transcript. */
  private async takeOver(): Promise<void> {
    const { messages, state } = this;
    await this.detachActiveRun();
    // A task later, the old call has finished resetting `isRunning`.
    await new Promise((resolve) => setTimeout(resolve));
    Object.assign(this, { messages, state });
  }

  private connection(): AguiClientConfig {
    const { url, credentials, headers, timeoutMs } = this.config;
    // `this.headers` is read late, because frameworks assign to it.
    const current = async (): Promise<Record<string, string>> => ({
      ...this.headers,
      ...(typeof headers === 'function' && (await headers())),
    });
    return { url, credentials, timeoutMs, headers: current, fetch: this.fetch };
  }
}
