export function createWorkerTables(s: string): string[] {
  return [
    `ALTER TABLE ${s}agui_runs ADD command text, ADD checkpoint text, ADD handovers integer NOT NULL DEFAULT 0,
  ADD announce boolean NOT NULL DEFAULT false`,
    `CREATE INDEX agui_runs_to_announce ON ${s}agui_runs (finished_at) WHERE announce AND finished_at IS NOT NULL`,
    `CREATE TABLE ${s}agui_queued_runs (
  thread uuid NOT NULL,
  seq bigserial NOT NULL,
  uid uuid NOT NULL,
  run_id text NOT NULL,
  agent text NOT NULL,
  share text COLLATE "C" NOT NULL,
  status text NOT NULL,
  digest text NOT NULL,
  command text,
  closing text,
  announce boolean NOT NULL DEFAULT false,
  due_at timestamp with time zone NOT NULL,
  created_at timestamp with time zone NOT NULL DEFAULT now(),
  finished_at timestamp with time zone,
  CONSTRAINT agui_queued_runs_pk PRIMARY KEY (thread, seq)
)`,
    `CREATE INDEX agui_queued_runs_order ON ${s}agui_queued_runs (thread, due_at, seq) WHERE status = 'queued'`,
    `CREATE INDEX agui_queued_runs_id ON ${s}agui_queued_runs (thread, run_id)`,
    `CREATE INDEX agui_queued_runs_share ON ${s}agui_queued_runs (share) WHERE status = 'queued'`,
    `CREATE INDEX agui_queued_runs_to_announce ON ${s}agui_queued_runs (finished_at)
  WHERE announce AND finished_at IS NOT NULL`,
    `CREATE TABLE ${s}agui_schedules (
  id uuid NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  user_id text COLLATE "C" NOT NULL,
  agent text NOT NULL,
  thread_id text,
  cron text NOT NULL,
  time_zone text NOT NULL,
  text text NOT NULL,
  next_at timestamp with time zone,
  created_at timestamp with time zone NOT NULL DEFAULT now(),
  CONSTRAINT agui_schedules_pk PRIMARY KEY (id)
)`,
    `CREATE INDEX agui_schedules_owner ON ${s}agui_schedules (tenant, user_id)`,
    `CREATE INDEX agui_schedules_due ON ${s}agui_schedules (next_at) WHERE next_at IS NOT NULL`,
  ];
}

export function dropWorkerTables(s: string): string[] {
  return [
    `DROP TABLE ${s}agui_queued_runs, ${s}agui_schedules`,
    `ALTER TABLE ${s}agui_runs DROP command, DROP checkpoint, DROP handovers, DROP announce`,
  ];
}
