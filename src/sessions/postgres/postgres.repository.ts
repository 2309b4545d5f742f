import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { AguiSettings } from '../../config/options.js';
import type { AguiBlobStore } from '../../interfaces/blob-store.js';
import type { ApprovalStore } from '../approval.store.js';
import type { BlobCatalog } from '../blob.catalog.js';
import type { JournalStore } from '../journal.store.js';
import { PayloadCodec } from '../payload-codec.js';
import type { RunStore } from '../run.store.js';
import { SessionRepository } from '../session.repository.js';
import type { ThreadStore } from '../thread.store.js';
import type { UsageStore } from '../usage.store.js';
import { Database } from './database.js';
import { PostgresApprovalStore } from './postgres-approval.store.js';
import { PostgresBlobCatalog } from './postgres-blob.catalog.js';
import { PostgresBlobStore } from './postgres-blob.store.js';
import { PostgresJournalStore } from './postgres-journal.store.js';
import { PostgresRunStore } from './postgres-run.store.js';
import { PostgresThreadStore } from './postgres-thread.store.js';
import { PostgresUsageStore } from './postgres-usage.store.js';

/** The default store, on Postgres or the embedded database. A subclass can replace any of its parts. */
@Injectable()
export class PostgresRepository extends SessionRepository implements OnApplicationShutdown {
  readonly threads: ThreadStore;
  readonly runs: RunStore;
  readonly journal: JournalStore;
  readonly approvals: ApprovalStore;
  readonly usage: UsageStore;
  readonly blobs: BlobCatalog;
  readonly blobBytes: AguiBlobStore;
  protected readonly codec: PayloadCodec;

  constructor(
    protected readonly database: Database,
    protected readonly settings: AguiSettings,
  ) {
    super();
    this.codec = new PayloadCodec(database.keyring);
    this.threads = new PostgresThreadStore(database, this.codec);
    this.runs = new PostgresRunStore(database, this.codec, settings.timing.leaseMs);
    this.journal = new PostgresJournalStore(database, this.codec);
    this.approvals = new PostgresApprovalStore(database, this.codec);
    this.usage = new PostgresUsageStore(database);
    this.blobs = new PostgresBlobCatalog(database);
    this.blobBytes = new PostgresBlobStore(database);
  }

  ping(): Promise<void> {
    return this.database.sql.assertWritable();
  }

  onApplicationShutdown(): Promise<void> {
    return this.database.close();
  }
}
