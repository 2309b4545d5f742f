export function createApprovalTables(s: string): string[] {
  return [
    `CREATE TABLE ${s}agui_approvals (
  id uuid NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  user_id text COLLATE "C" NOT NULL,
  thread uuid,
  agent text NOT NULL,
  tool text,
  approvers text,
  request text,
  status text COLLATE "C" NOT NULL,
  decided_by text COLLATE "C",
  decided_as text,
  reason text,
  edited_args text,
  outcome text,
  announce boolean NOT NULL DEFAULT false,
  created_at timestamp with time zone NOT NULL,
  expires_at timestamp with time zone,
  decided_at timestamp with time zone,
  started_at timestamp with time zone,
  closed_at timestamp with time zone,
  CONSTRAINT agui_approvals_pk PRIMARY KEY (id),
  CONSTRAINT agui_approvals_status UNIQUE (id, status)
)`,
    `CREATE INDEX agui_approvals_period ON ${s}agui_approvals (tenant, created_at, id)`,
    `CREATE INDEX agui_approvals_requester ON ${s}agui_approvals (tenant, user_id, created_at)`,
    `CREATE INDEX agui_approvals_decider ON ${s}agui_approvals (tenant, decided_by, created_at) WHERE decided_by IS NOT NULL`,
    `CREATE INDEX agui_approvals_thread ON ${s}agui_approvals (thread)`,
    `CREATE INDEX agui_approvals_closed ON ${s}agui_approvals (closed_at) WHERE closed_at IS NOT NULL`,
    `CREATE INDEX agui_approvals_expiring ON ${s}agui_approvals (expires_at) WHERE status = 'pending' AND approvers IS NOT NULL`,
    `CREATE INDEX agui_approvals_to_announce ON ${s}agui_approvals (created_at) WHERE announce`,
    `CREATE TABLE ${s}agui_inbox (
  approval uuid NOT NULL,
  role text COLLATE "C" NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  status text COLLATE "C" NOT NULL,
  created_at timestamp with time zone NOT NULL,
  CONSTRAINT agui_inbox_pk PRIMARY KEY (approval, role),
  CONSTRAINT agui_inbox_approval FOREIGN KEY (approval, status) REFERENCES ${s}agui_approvals (id, status)
    ON UPDATE CASCADE ON DELETE CASCADE
)`,
    `CREATE INDEX agui_inbox_order ON ${s}agui_inbox (tenant, role, status, created_at, approval)`,
    `CREATE INDEX agui_interrupts_decider ON ${s}agui_interrupts (decided_by) WHERE decided_by IS NOT NULL`,
  ];
}

export function dropApprovalTables(s: string): string {
  return `DROP TABLE ${s}agui_inbox, ${s}agui_approvals`;
}
