import { SqlMigration } from './sql-migration.js';

/** Large values are written on every run, and lz4 costs a fraction of the default's CPU. */
const COMPRESSED = {
  agui_runs: ['opening', 'ending', 'native'],
  agui_events: ['events'],
  agui_states: ['value'],
  agui_records: ['value'],
};

export class CreateAguiTables1798761600000 extends SqlMigration {
  readonly name = 'CreateAguiTables1798761600000';
  readonly version = 1;

  upSql(s: string): string[] {
    // Rows hang from their run, not their thread, so that a run's writes never lock the thread.
    const ofRun = (table: string): string =>
      `CONSTRAINT ${table}_run FOREIGN KEY (thread, seq) REFERENCES ${s}agui_runs (thread, seq) ON DELETE CASCADE`;
    const compression = Object.entries(COMPRESSED).flatMap(([table, columns]) =>
      columns.map((column) => `ALTER TABLE ${s}${table} ALTER ${column} SET COMPRESSION lz4;`),
    );
    return [
      `CREATE TABLE ${s}agui_schema (
  version integer NOT NULL,
  oldest_reader integer NOT NULL,
  CONSTRAINT agui_schema_pk PRIMARY KEY (version)
)`,
      `CREATE TABLE ${s}agui_threads (
  id bigserial NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  user_id text COLLATE "C" NOT NULL,
  thread_id text COLLATE "C" NOT NULL,
  title text,
  agent text NOT NULL,
  archived boolean NOT NULL DEFAULT false,
  last_seq integer NOT NULL,
  created_at timestamp(3) with time zone NOT NULL DEFAULT now(),
  updated_at timestamp(3) with time zone NOT NULL DEFAULT now(),
  CONSTRAINT agui_threads_pk PRIMARY KEY (id),
  CONSTRAINT agui_threads_key UNIQUE (tenant, user_id, thread_id)
)`,
      `CREATE INDEX agui_threads_listing ON ${s}agui_threads (tenant, user_id, archived, updated_at, id)`,
      `CREATE TABLE ${s}agui_runs (
  thread bigint NOT NULL,
  seq integer NOT NULL,
  run_id text,
  agent text NOT NULL,
  status text NOT NULL,
  parent_seq integer,
  parent_cut integer,
  size integer NOT NULL,
  opening json NOT NULL,
  ending json,
  native json,
  closing json,
  last_event integer,
  lease uuid NOT NULL,
  lease_expires_at timestamp with time zone,
  stop_requested boolean NOT NULL DEFAULT false,
  watched boolean NOT NULL DEFAULT false,
  started_at timestamp with time zone NOT NULL DEFAULT now(),
  finished_at timestamp with time zone,
  CONSTRAINT agui_runs_pk PRIMARY KEY (thread, seq),
  CONSTRAINT agui_runs_thread FOREIGN KEY (thread) REFERENCES ${s}agui_threads (id) ON DELETE CASCADE
)`,
      `CREATE INDEX agui_runs_running ON ${s}agui_runs (stop_requested) WHERE status = 'running'`,
      `CREATE TABLE ${s}agui_events (
  thread bigint NOT NULL,
  seq integer NOT NULL,
  last_event integer NOT NULL,
  events text NOT NULL,
  created_at timestamp with time zone NOT NULL DEFAULT now(),
  CONSTRAINT agui_events_pk PRIMARY KEY (thread, seq, last_event),
  ${ofRun('agui_events')}
)`,
      `CREATE INDEX agui_events_age ON ${s}agui_events (created_at)`,
      `CREATE TABLE ${s}agui_states (
  thread bigint NOT NULL,
  key text COLLATE "C" NOT NULL,
  seq integer NOT NULL,
  value json NOT NULL,
  CONSTRAINT agui_states_pk PRIMARY KEY (thread, key),
  ${ofRun('agui_states')}
)`,
      `CREATE INDEX agui_states_of_run ON ${s}agui_states (thread, seq)`,
      `CREATE TABLE ${s}agui_records (
  thread bigint NOT NULL,
  key text COLLATE "C" NOT NULL,
  seq integer NOT NULL,
  value text NOT NULL,
  CONSTRAINT agui_records_pk PRIMARY KEY (thread, key),
  ${ofRun('agui_records')}
)`,
      `CREATE INDEX agui_records_of_run ON ${s}agui_records (thread, seq)`,
      `CREATE TABLE ${s}agui_usage (
  id bigserial NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  user_id text COLLATE "C" NOT NULL,
  agent text NOT NULL,
  input_tokens bigint NOT NULL,
  output_tokens bigint NOT NULL,
  total_tokens bigint NOT NULL,
  created_at timestamp with time zone NOT NULL DEFAULT now(),
  CONSTRAINT agui_usage_pk PRIMARY KEY (id)
)`,
      `CREATE INDEX agui_usage_owner ON ${s}agui_usage (tenant, user_id, created_at)`,
      `DO $lz4$ BEGIN\n  ${compression.join('\n  ')}\nEXCEPTION WHEN feature_not_supported THEN NULL;\nEND $lz4$`,
      `INSERT INTO ${s}agui_schema (version, oldest_reader) VALUES (1, 1)`,
    ];
  }

  downSql(s: string): string[] {
    const tables = ['usage', 'records', 'states', 'events', 'runs', 'threads', 'schema'];
    return tables.map((table) => `DROP TABLE ${s}agui_${table}`);
  }
}
