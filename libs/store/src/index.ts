// The contract
export { StoreTimeoutError, StoreUnavailableError } from '../../../src/sessions/errors.js';
export type * from '../../../src/sessions/journal.store.js';
export type * from '../../../src/sessions/run.store.js';
export { SessionRepository } from '../../../src/sessions/session.repository.js';
export type { InterruptState, RaisedInterrupt, StoredInterrupt } from '../../../src/sessions/stored-interrupt.js';
export type {
  JournalChunk,
  Lease,
  Position,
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
} from '../../../src/sessions/stored.js';
export type * from '../../../src/sessions/thread.store.js';
export type * from '../../../src/sessions/usage.store.js';

// The Postgres store, to extend
export { AguiSettings } from '../../../src/config/options.js';
export { Database } from '../../../src/sessions/postgres/database.js';
export { PostgresJournalStore } from '../../../src/sessions/postgres/postgres-journal.store.js';
export { PostgresRunStore } from '../../../src/sessions/postgres/postgres-run.store.js';
export { PostgresThreadStore } from '../../../src/sessions/postgres/postgres-thread.store.js';
export { PostgresUsageStore } from '../../../src/sessions/postgres/postgres-usage.store.js';
export { PostgresRepository } from '../../../src/sessions/postgres/postgres.repository.js';
