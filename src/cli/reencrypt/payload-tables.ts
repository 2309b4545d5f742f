import type { PayloadKind } from '../../sessions/payload-codec.js';

export interface PayloadTable {
  name: string;
  /** The first of these columns is the thread's id. */
  primaryKey: string[];
  payloads: Record<string, PayloadKind>;
  /** Set if its rows belong to no thread. Each names its owner, and its id stands in for a thread's. */
  standalone?: true;
  /** Set if the `key` column is encoded together with `value`. */
  entries?: 'state' | 'record';
  /** Set if the `metadata_digests` column is derived from `metadata`. */
  metadataDigests?: true;
}

/** Every column that the `PayloadCodec` writes. */
export const PAYLOAD_TABLES: PayloadTable[] = [
  {
    name: 'agui_threads',
    primaryKey: ['id'],
    payloads: { title: 'title', metadata: 'metadata' },
    metadataDigests: true,
  },
  {
    name: 'agui_runs',
    primaryKey: ['thread', 'seq'],
    payloads: {
      input: 'input',
      output: 'output',
      native: 'native',
      closing: 'closing',
      command: 'command',
      checkpoint: 'checkpoint',
    },
  },
  {
    name: 'agui_queued_runs',
    primaryKey: ['thread', 'seq'],
    payloads: { digest: 'command', command: 'command', closing: 'closing' },
  },
  { name: 'agui_schedules', primaryKey: ['id'], payloads: { text: 'schedule' }, standalone: true },
  {
    name: 'agui_approvals',
    primaryKey: ['id'],
    payloads: { request: 'request', reason: 'answer', edited_args: 'answer' },
    standalone: true,
  },
  {
    name: 'agui_interrupts',
    primaryKey: ['thread', 'seq', 'ordinal'],
    payloads: { request: 'request', answer: 'answer' },
  },
  { name: 'agui_events', primaryKey: ['thread', 'seq', 'last_event'], payloads: { events: 'events' } },
  { name: 'agui_states', primaryKey: ['thread', 'key'], payloads: { value: 'state' }, entries: 'state' },
  { name: 'agui_records', primaryKey: ['thread', 'key'], payloads: { value: 'record' }, entries: 'record' },
];
