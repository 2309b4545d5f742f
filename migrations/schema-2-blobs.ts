export function createBlobTables(s: string): string[] {
  return [
    `CREATE TABLE ${s}agui_blobs (
  id uuid NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  user_id text COLLATE "C" NOT NULL,
  digest text COLLATE "C",
  envelope text,
  bytes_key uuid,
  size bigint,
  external boolean NOT NULL,
  uses integer NOT NULL DEFAULT 1,
  created_at timestamp with time zone NOT NULL DEFAULT now(),
  delete_at timestamp with time zone,
  CONSTRAINT agui_blobs_pk PRIMARY KEY (id)
)`,
    `CREATE INDEX agui_blobs_content ON ${s}agui_blobs (tenant, user_id, digest)`,
    `CREATE INDEX agui_blobs_marked ON ${s}agui_blobs (delete_at) WHERE delete_at IS NOT NULL`,
    `CREATE TABLE ${s}agui_blob_references (
  id uuid NOT NULL,
  blob uuid NOT NULL,
  thread uuid,
  seq integer,
  run uuid,
  name text COLLATE "C",
  media_type text,
  check_at timestamp with time zone,
  CONSTRAINT agui_blob_references_pk PRIMARY KEY (id),
  CONSTRAINT agui_blob_references_blob FOREIGN KEY (blob) REFERENCES ${s}agui_blobs (id) ON DELETE CASCADE
)`,
    `CREATE INDEX agui_blob_references_of_blob ON ${s}agui_blob_references (blob)`,
    `CREATE INDEX agui_blob_references_of_thread ON ${s}agui_blob_references (thread, name)`,
    `CREATE INDEX agui_blob_references_due ON ${s}agui_blob_references (check_at) WHERE check_at IS NOT NULL`,
    `CREATE TABLE ${s}agui_blob_chunks (
  blob uuid NOT NULL,
  ordinal integer NOT NULL,
  bytes bytea NOT NULL,
  CONSTRAINT agui_blob_chunks_pk PRIMARY KEY (blob, ordinal)
)`,
  ];
}

export function dropBlobTables(s: string): string {
  return `DROP TABLE ${s}agui_blob_chunks, ${s}agui_blob_references, ${s}agui_blobs`;
}
