import type { AgentCapabilities } from '@ag-ui/client';
import type {
  ApprovalAnswer,
  ApprovalList,
  ApprovalListQuery,
  ApprovalView,
  RunSummary,
  ThreadChanges,
  ThreadList,
  ThreadListQuery,
  ThreadQuery,
  ThreadSummary,
  ThreadView,
  Upload,
} from '../../../src/protocol/views.js';
import { route, send, type AguiClientConfig, type RouteCall } from './transport.js';

/** Typed calls for the routes that do not stream. A refusal rejects with an `AguiHttpError`. */
export class AguiClient {
  constructor(private readonly config: AguiClientConfig) {}

  async agents(): Promise<string[]> {
    return (await this.json<{ agents: string[] }>({ path: 'agents' })).agents;
  }

  async capabilities(agent: string): Promise<AgentCapabilities> {
    return this.json({ path: route`agents/${agent}/capabilities` });
  }

  async listThreads({ metadata, ...query }: ThreadListQuery = {}): Promise<ThreadList> {
    // A missing value is sent empty, to be refused. Left out, it would widen the filter to every thread.
    const pairs = Object.entries(metadata ?? {}).map(([key, value]) => [`metadata.${key}`, value ?? '']);
    return this.json({ path: 'threads', query: { ...query, ...Object.fromEntries(pairs) } });
  }

  async getThread(threadId: string, query?: ThreadQuery): Promise<ThreadView> {
    return this.json({ path: route`threads/${threadId}`, query });
  }

  async updateThread(threadId: string, changes: ThreadChanges): Promise<ThreadSummary> {
    return this.json({ method: 'PATCH', path: route`threads/${threadId}`, body: changes });
  }

  async deleteThread(threadId: string): Promise<void> {
    await send(this.config, { method: 'DELETE', path: route`threads/${threadId}` });
  }

  async listRuns(threadId: string): Promise<RunSummary[]> {
    return (await this.json<{ runs: RunSummary[] }>({ path: route`threads/${threadId}/runs` })).runs;
  }

  /** Resolves to false if the run had already ended. */
  async stop(threadId: string, runId: string): Promise<boolean> {
    const path = route`threads/${threadId}/runs/${runId}/stop`;
    return (await this.json<{ stopped: boolean }>({ method: 'POST', path, body: {} })).stopped;
  }

  /** The approvals that this user may decide, newest first. */
  async listApprovals(query?: ApprovalListQuery): Promise<ApprovalList> {
    return this.json({ path: 'approvals', query });
  }

  async getApproval(id: string): Promise<ApprovalView> {
    return this.json({ path: route`approvals/${id}` });
  }

  /** Rejects with the code `answer_too_late` if the approval is no longer pending. */
  async decideApproval(id: string, answer: ApprovalAnswer): Promise<ApprovalView> {
    return this.json({ method: 'POST', path: route`approvals/${id}`, body: answer });
  }

  /** Stores a file for a later message, whose part takes the `source` of the answer. */
  async upload(file: Blob, signal?: AbortSignal): Promise<Upload> {
    return this.json({ method: 'PUT', path: 'uploads', body: file, signal });
  }

  /** Reads what a link or an excerpt stands for. `index` is its place in the message's parts. */
  async attachment(threadId: string, messageId: string, index: number): Promise<Blob> {
    return (await send(this.config, { path: route`threads/${threadId}/attachments/${messageId}/${index}` })).blob();
  }

  private async json<T>(call: RouteCall): Promise<T> {
    return (await send(this.config, { ...call, accept: 'application/json' })).json() as Promise<T>;
  }
}
