// The contract
export { updatedMetadata, type MetadataUpdate } from './protocol/thread-metadata.js';
export type * from './sessions/approval.store.js';
export type * from './sessions/blob.catalog.js';
export type { Checkpoint, DurableCommand } from './sessions/durable.js';
export { StoreTimeoutError, StoreUnavailableError } from './sessions/errors.js';
export type * from './sessions/journal.store.js';
export type * from './sessions/run.store.js';
export { SessionRepository } from './sessions/session.repository.js';
export type { InterruptState, RaisedInterrupt, StoredInterrupt } from './sessions/stored-interrupt.js';
export type {
  JournalChunk,
  Lease,
  Position,
  Reserve,
  RunInput,
  RunOutput,
  RunRef,
  StoredClosing,
  StoredRun,
  StoredState,
  StoredThread,
  Stretch,
  ThreadKey,
  ThreadOwner,
  ThreadRef,
} from './sessions/stored.js';
export type * from './sessions/thread.store.js';
export type * from './sessions/usage.store.js';

// The Postgres store, to extend
export { AguiSettings } from './config/options.js';
export { Database } from './sessions/postgres/database.js';
export { PostgresApprovalStore } from './sessions/postgres/postgres-approval.store.js';
export { PostgresJournalStore } from './sessions/postgres/postgres-journal.store.js';
export { PostgresRunStore } from './sessions/postgres/postgres-run.store.js';
export { PostgresThreadStore } from './sessions/postgres/postgres-thread.store.js';
export { PostgresUsageStore } from './sessions/postgres/postgres-usage.store.js';
export { PostgresRepository } from './sessions/postgres/postgres.repository.js';
