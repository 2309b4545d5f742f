import pg from 'pg';
import { createApprovalTables, dropApprovalTables } from './schema-2-approvals.js';
import { createBlobTables, dropBlobTables } from './schema-2-blobs.js';
import { conversionFunctions, dropConversionFunctions, moveInterrupts } from './schema-2-data.js';
import { extendUsage, reduceUsage } from './schema-2-usage.js';
import { addThreadMetadata, dropThreadMetadata } from './schema-2-metadata.js';
import { SqlMigration } from './sql-migration.js';
import { createWorkerTables, dropWorkerTables } from './schema-2-workers.js';

const OF_RUN = ['agui_events', 'agui_states', 'agui_records'];
const RENAMED = Object.entries({
  opening: 'input',
  ending: 'output',
  size: 'message_count',
  stop_requested: 'cancel_reason',
});

/** A change of type resets a column's compression. */
function compress(s: string, columns: Record<string, string[]>): string {
  const changes = Object.entries(columns).flatMap(([table, names]) =>
    names.map((column) => `ALTER TABLE ${s}${table} ALTER ${column} SET COMPRESSION lz4;`),
  );
  return withLz4(changes.join('\n  '));
}

/** Postgres can be built without lz4. */
function withLz4(statements: string): string {
  return `DO $lz4$ BEGIN\n  ${statements}\nEXCEPTION WHEN feature_not_supported OR invalid_parameter_value THEN NULL;\nEND $lz4$`;
}

function unlinkFromRun(s: string, table: string): string {
  return `ALTER TABLE ${s}${table} DROP CONSTRAINT ${table}_run`;
}

function linkToRun(s: string, table: string): string {
  return `ALTER TABLE ${s}${table} ADD CONSTRAINT ${table}_run
  FOREIGN KEY (thread, seq) REFERENCES ${s}agui_runs (thread, seq) ON DELETE CASCADE`;
}

/** A version 7 UUID from the start of 1970, so that old threads keep their order and come before new ones. */
function toUuid(column: string): string {
  return `ALTER ${column} TYPE uuid USING ('00000000000070008' || lpad(to_hex(${column}), 15, '0'))::uuid`;
}

/** Free text that happens to start like one of the codec's tags is quoted, as the codec would have done. */
function escapeTag(column: string): string {
  return `ALTER ${column} TYPE text USING
    CASE WHEN starts_with(${column}, chr(1)) THEN chr(1) || 'json:' || to_json(${column})::text ELSE ${column} END`;
}

/**
 * A change of type drops a column's statistics, and autovacuum does not notice. A small database is left without, since
 * plans that are made for tiny tables scan them, and would go on doing so while they grow.
 */
function analyzeIfLarge(s: string): string {
  const tables = ['agui_threads', 'agui_runs', 'agui_interrupts', 'agui_usage', ...OF_RUN];
  return `DO $analyze$ BEGIN
  IF EXISTS (SELECT FROM ${s}agui_runs OFFSET 1000) THEN ANALYZE ${tables.map((table) => s + table).join(', ')}; END IF;
END $analyze$`;
}

/** Schema 2: UUIDs for threads and runs, interrupts as rows, payloads as text, and deletion in batches. */
export class UpgradeAguiTables1798848000000 extends SqlMigration {
  readonly name = 'UpgradeAguiTables1798848000000';
  readonly version = 2;

  upSql(s: string): string[] {
    return [
      // Each table is rewritten once, which takes as long as the data needs.
      'SET LOCAL statement_timeout = 0',
      withLz4('SET LOCAL default_toast_compression = lz4;'),
      `LOCK TABLE ${['agui_threads', 'agui_runs', ...OF_RUN].map((table) => s + table).join(', ')}`,
      ...conversionFunctions(s),
      `CREATE TABLE ${s}agui_interrupts (
  thread bigint NOT NULL,
  seq integer NOT NULL,
  ordinal integer NOT NULL,
  status text NOT NULL,
  request text NOT NULL,
  answer text,
  decided_by text COLLATE "C",
  decided_at timestamp with time zone,
  resumed_by integer,
  changed_by integer NOT NULL,
  CONSTRAINT agui_interrupts_pk PRIMARY KEY (thread, seq, ordinal)
)`,
      moveInterrupts(s),
      `CREATE TABLE ${s}agui_deletions (
  thread uuid NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  user_id text COLLATE "C" NOT NULL,
  CONSTRAINT agui_deletions_pk PRIMARY KEY (thread)
)`,
      `CREATE TABLE ${s}agui_keys (
  label text COLLATE "C" NOT NULL,
  in_use_until timestamp with time zone NOT NULL,
  CONSTRAINT agui_keys_pk PRIMARY KEY (label)
)`,
      ...createBlobTables(s),
      ...extendUsage(s),
      ...OF_RUN.map((table) => unlinkFromRun(s, table)),
      `DROP INDEX ${s}agui_runs_running`,
      // Without the key to its thread, a run can be purged after the thread is deleted.
      `ALTER TABLE ${s}agui_runs
  DROP CONSTRAINT agui_runs_thread,
  ${toUuid('thread')},
  ALTER opening TYPE text USING ${s}agui_convert(opening, NULL, NULL),
  ALTER ending TYPE text USING ${s}agui_convert(ending, opening, closing),
  ALTER native TYPE text,
  ALTER closing TYPE text,
  ALTER stop_requested DROP NOT NULL,
  ALTER stop_requested DROP DEFAULT,
  ALTER stop_requested TYPE text USING CASE WHEN stop_requested AND status = 'running' THEN 'stop' END,
  ADD uid uuid NOT NULL DEFAULT gen_random_uuid(),
  ADD attempts integer NOT NULL DEFAULT 1,
  ADD recoveries integer NOT NULL DEFAULT 0,
  ADD id_hashes text,
  ADD block_hashes text,
  ADD window_start integer`,
      `ALTER TABLE ${s}agui_runs ALTER uid DROP DEFAULT`,
      ...RENAMED.map(([old, name]) => `ALTER TABLE ${s}agui_runs RENAME ${old} TO ${name}`),
      `CREATE INDEX agui_runs_running ON ${s}agui_runs (cancel_reason) WHERE status = 'running'`,
      `CREATE INDEX agui_runs_forks ON ${s}agui_runs (thread, seq)
  WHERE seq > 1 AND (parent_seq IS DISTINCT FROM seq - 1 OR parent_cut IS NOT NULL)`,
      `ALTER TABLE ${s}agui_threads ALTER id DROP DEFAULT, ${toUuid('id')}, ${escapeTag('title')}, ADD head_uid uuid`,
      `DROP SEQUENCE ${s}agui_threads_id_seq`,
      `UPDATE ${s}agui_threads t SET head_uid = (SELECT uid FROM ${s}agui_runs WHERE thread = t.id AND seq = t.last_seq)`,
      `ALTER TABLE ${s}agui_threads ALTER head_uid SET NOT NULL`,
      ...addThreadMetadata(s),
      ...createWorkerTables(s),
      ...createApprovalTables(s),
      `ALTER TABLE ${s}agui_interrupts ${toUuid('thread')}`,
      `ALTER TABLE ${s}agui_events ${toUuid('thread')}`,
      `ALTER TABLE ${s}agui_states ${toUuid('thread')}, ALTER value TYPE text`,
      `ALTER TABLE ${s}agui_records ${toUuid('thread')}, ${escapeTag('value')}`,
      ...[...OF_RUN, 'agui_interrupts'].map((table) => linkToRun(s, table)),
      compress(s, {
        agui_runs: ['input', 'output', 'native'],
        agui_interrupts: ['request'],
        agui_states: ['value'],
        agui_records: ['value'],
      }),
      dropConversionFunctions(s),
      analyzeIfLarge(s),
      `INSERT INTO ${s}agui_schema (version, oldest_reader) VALUES (2, 2)`,
      'SET LOCAL statement_timeout TO DEFAULT',
    ];
  }

  downSql(s: string): string[] {
    const toNumber = 'ALTER thread TYPE bigint USING NULL';
    return [
      `LOCK TABLE ${s}agui_threads`,
      `DO $empty$ BEGIN
  IF EXISTS (SELECT FROM ${s}agui_threads) OR EXISTS (SELECT FROM ${s}agui_blobs WHERE external) THEN
    RAISE 'Schema 2 cannot be reverted while threads are stored, or uploads in attachments.store. Restore a backup from before the upgrade, or erase them first.';
  END IF;
END $empty$`,
      `DROP TABLE ${s}agui_interrupts, ${s}agui_deletions, ${s}agui_keys`,
      dropBlobTables(s),
      ...reduceUsage(s),
      dropThreadMetadata(s),
      ...dropWorkerTables(s),
      dropApprovalTables(s),
      `TRUNCATE ${['agui_runs', ...OF_RUN].map((table) => s + table).join(', ')}`,
      ...OF_RUN.map((table) => unlinkFromRun(s, table)),
      `DROP INDEX ${s}agui_runs_running, ${s}agui_runs_forks`,
      `CREATE SEQUENCE ${s}agui_threads_id_seq OWNED BY ${s}agui_threads.id`,
      `ALTER TABLE ${s}agui_threads DROP head_uid, ALTER id TYPE bigint USING NULL,
  ALTER id SET DEFAULT nextval(${pg.escapeLiteral(`${s}agui_threads_id_seq`)})`,
      ...RENAMED.map(([old, name]) => `ALTER TABLE ${s}agui_runs RENAME ${name} TO ${old}`),
      `ALTER TABLE ${s}agui_runs DROP uid, DROP attempts, DROP recoveries, DROP id_hashes, DROP window_start,
  DROP block_hashes,
  ${toNumber},
  ${['opening', 'ending', 'native', 'closing'].map((column) => `ALTER ${column} TYPE json USING NULL`).join(', ')},
  ALTER stop_requested TYPE boolean USING NULL, ALTER stop_requested SET DEFAULT false, ALTER stop_requested SET NOT NULL,
  ADD CONSTRAINT agui_runs_thread FOREIGN KEY (thread) REFERENCES ${s}agui_threads (id) ON DELETE CASCADE`,
      `CREATE INDEX agui_runs_running ON ${s}agui_runs (stop_requested) WHERE status = 'running'`,
      `ALTER TABLE ${s}agui_states ALTER value TYPE json USING NULL`,
      ...OF_RUN.flatMap((table) => [`ALTER TABLE ${s}${table} ${toNumber}`, linkToRun(s, table)]),
      compress(s, { agui_runs: ['opening', 'ending', 'native'], agui_states: ['value'] }),
      `DELETE FROM ${s}agui_schema WHERE version = 2`,
    ];
  }
}
