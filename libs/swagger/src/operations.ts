import { z } from 'zod/v4';
import {
  APPROVAL,
  APPROVAL_ANSWER,
  APPROVAL_FILTER,
  APPROVAL_LIST,
  CAPABILITIES,
  openApi,
  RUN_INPUT,
  RUN_STATUS,
  RUNS,
  THREAD,
  THREAD_CHANGES,
  THREAD_LIST,
  THREAD_SUMMARY,
  type Schema,
} from './schemas.js';

export interface Operation {
  summary: string;
  query?: Record<string, Schema>;
  header?: string;
  /** The body's media type, if it is not JSON. */
  consumes?: string;
  body?: Schema;
  status?: number;
  content?: Record<string, { schema: Schema }>;
}

const text: Schema = { type: 'string' };
const binary: Schema = { ...text, format: 'binary' };
const oneOf = (...values: string[]): Schema => ({ ...text, enum: values });
const page = { limit: { type: 'integer', minimum: 1 }, cursor: text } satisfies Operation['query'];
const json = (schema: Schema): Operation['content'] => ({ 'application/json': { schema } });
const events = { 'text/event-stream': { schema: { ...text, description: 'AG-UI events' } } };

/** By the name of the handler, which is also that of the `AguiService` method behind it. */
export const OPERATIONS: Record<string, Operation> = {
  agents: {
    summary: 'The agents that the user may run',
    content: json(openApi(z.object({ agents: z.array(z.string()) }))),
  },
  capabilities: { summary: "An agent's capabilities", content: json(CAPABILITIES) },
  run: {
    summary: 'Run an agent',
    query: { onDisconnect: oneOf('cancel', 'continue'), transcript: oneOf('full') },
    body: RUN_INPUT,
    content: events,
  },
  listThreads: {
    summary: "The user's threads, newest first",
    query: {
      agent: text,
      status: RUN_STATUS,
      search: text,
      metadata: { type: 'object', additionalProperties: text },
      archived: oneOf('false', 'true', 'all'),
      ...page,
    },
    content: json(THREAD_LIST),
  },
  getThread: {
    summary: "A thread's messages, state and interrupts",
    query: { runId: text, ...page },
    content: json(THREAD),
  },
  updateThread: {
    summary: 'Rename or archive a thread, change its metadata, or replace its state',
    body: THREAD_CHANGES,
    content: json(THREAD_SUMMARY),
  },
  deleteThread: { summary: 'Delete a thread', status: 204 },
  threadEvents: { summary: 'Snapshots of a thread, then its live run', content: events },
  listRuns: { summary: "A thread's runs", content: json(RUNS) },
  runEvents: { summary: "A run's events after Last-Event-ID", header: 'last-event-id', content: events },
  stop: { summary: 'Stop a run', content: json(openApi(z.object({ stopped: z.boolean() }))) },
  listApprovals: {
    summary: 'The approvals that the user may decide, newest first',
    query: { status: APPROVAL_FILTER, ...page },
    content: json(APPROVAL_LIST),
  },
  getApproval: { summary: 'An approval that the user may decide', content: json(APPROVAL) },
  decideApproval: { summary: "Approve or deny someone else's call", body: APPROVAL_ANSWER, content: json(APPROVAL) },
  upload: {
    summary: 'Store a file for a later message',
    consumes: '*/*',
    body: binary,
    status: 201,
    content: json(
      openApi(
        z.object({
          source: z.object({ type: z.literal('url'), value: z.string(), mimeType: z.string() }),
          size: z.number(),
          expiresAt: z.string(),
        }),
      ),
    ),
  },
  attachment: { summary: 'An attachment, or the whole of an excerpt', content: { '*/*': { schema: binary } } },
};
