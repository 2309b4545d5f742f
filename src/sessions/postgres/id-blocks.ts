import type { Sql } from './sql.js';

// A load needs the id hashes of every run that it leaves out. So that it need not visit each of those rows, the last
// run of each block of runs holds the hashes of the whole block, once the model's history has been cut behind it.

/** Rows depend on it, so it must never change. */
export const BLOCK_RUNS = 64;
const BLOCKS_PER_STATEMENT = 32;

/** Fills the blocks that end before this run. One that it skips only costs loads more rows, until the next cut. */
export async function fillIdBlocks(sql: Sql, threadPk: string, beforeSeq: number): Promise<void> {
  if (beforeSeq <= BLOCK_RUNS) return;
  const runs = `${sql.prefix}agui_runs`;
  // A run from before schema 2 has no hashes, and is always loaded. Its block must stay empty.
  await sql.queryUnprepared(
    `UPDATE ${runs} r SET block_hashes = (
      SELECT string_agg(id_hashes, '') FROM ${runs}
      WHERE thread = $1 AND seq > r.seq - ${BLOCK_RUNS} AND seq <= r.seq HAVING count(id_hashes) = ${BLOCK_RUNS}
    ) WHERE thread = $1 AND seq = ANY(ARRAY(
      SELECT seq FROM generate_series(${BLOCK_RUNS}, $2::integer - 1, ${BLOCK_RUNS}) last, LATERAL (
        SELECT seq FROM ${runs} WHERE thread = $1 AND seq = last AND block_hashes IS NULL AND id_hashes IS NOT NULL
        FOR NO KEY UPDATE SKIP LOCKED) unfilled
      LIMIT ${BLOCKS_PER_STATEMENT}))`,
    [threadPk, beforeSeq],
  );
}
