export function addThreadMetadata(s: string): string[] {
  return [
    // Schema 1 does not say which titles are their users', so all count as that.
    `ALTER TABLE ${s}agui_threads
  ADD metadata text, ADD metadata_digests text[] COLLATE "C", ADD renamed boolean NOT NULL DEFAULT true`,
    `ALTER TABLE ${s}agui_threads ALTER renamed SET DEFAULT false`,
    // Threads without metadata stay out of the index. Without a pending list, a search has none to read through.
    `CREATE INDEX agui_threads_metadata ON ${s}agui_threads USING gin (metadata_digests)
  WITH (fastupdate = off) WHERE metadata_digests IS NOT NULL`,
  ];
}

export function dropThreadMetadata(s: string): string {
  return `ALTER TABLE ${s}agui_threads DROP metadata, DROP metadata_digests, DROP renamed`;
}
