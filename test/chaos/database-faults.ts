import { setTimeout } from 'node:timers/promises';
import { outcomeOf } from '../postgres/support/turn.js';
import { until } from '../support/sse.js';
import type { Conversation } from './conversation.js';
import type { Loss, Sighting } from './evidence.js';
import type { PrivatePostgres } from './private-postgres.js';
import type { Scene } from './scene.js';

const DOOMED_THREADS = 12;
const BYSTANDERS = 4;
const OVERSIZE = 3 * 2 ** 20;

export async function failOver(scene: Scene) {
  const { world } = scene;
  const { standby, link } = await world.postgres.startStandby();
  await loseCommits(scene, {
    keep: async () => link.silence(),
    goBack: async () => {
      world.postgres.discard();
      link.close();
      await standby.promote();
      world.postgres = standby;
    },
  });
}

export function restoreDump(scene: Scene) {
  const { postgres } = scene.world;
  return loseCommits(scene, { keep: () => postgres.dump(), goBack: () => postgres.restore() });
}

/** Takes the database back to the moment of `keep`, under replicas that remember all that came after it. */
async function loseCommits(scene: Scene, { keep, goBack }: Record<'keep' | 'goBack', () => Promise<unknown>>) {
  const { world, node, evidence, conversation, pause } = scene;
  const start = (count: number) => Array.from({ length: count }, conversation);
  const chat = (conversations: Conversation[]) => Promise.all(conversations.map((each) => each.chat({ node })));

  // Beside whatever the other clients do, this loses a decision, the ending of a run, and some whole threads.
  const approve = await conversation().askToPay();
  const [unfinished, doomed] = [conversation(), start(DOOMED_THREADS)];
  let lingering!: Promise<unknown>;
  await new Promise<unknown>((begun) => {
    lingering = unfinished.linger({ node, onFrame: (count) => begun(count) }).then(begun);
  });
  await keep();
  await Promise.all([approve(), lingering, chat(doomed), pause()]);

  for (const { back } of world.nodes) back.refuse();
  const before = await takeCensus(world.postgres);
  await goBack();
  const after = await takeCensus(world.postgres);
  for (const { back } of world.nodes) back.restore();

  const losses = compare(before, after);
  evidence.losses.push(...losses);
  for (const { what } of losses) evidence.count(`lost by the database: ${what}`);
  const lostThreads = new Set(losses.map(({ thread }) => `${thread.user}/${thread.threadId}`));
  if (lostThreads.size < DOOMED_THREADS) throw new Error('The database has kept commits that it was meant to lose.');

  // Others start threads, which would be given any numbers that the lost ones had. Then the lost ones go on.
  await Promise.all([approve(), unfinished.chat({ node }), chat(start(lostThreads.size))]);
  await chat(doomed);
}

interface Row {
  /** Absent for a schedule's occurrence that has no run yet. */
  threadPk?: string;
  user: string;
  threadId: string;
  uid: string;
  runId: string;
  status: string;
  hasBegun: boolean;
  /** What a durable run that is in progress has stored. */
  progress?: string;
}

/** Every run, queued run and next occurrence, once no statement of a replica can still commit. */
async function takeCensus(postgres: PrivatePostgres): Promise<Row[]> {
  const endSessions = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'nestjs-agui'";
  await until(async () => !(await postgres.query(endSessions)).length);
  return postgres.query(
    `SELECT t.id AS "threadPk", t.user_id AS user, t.thread_id AS "threadId", uid, run_id AS "runId", status, "hasBegun", progress
    FROM agui_threads t JOIN (
      SELECT thread, uid, run_id, status, true AS "hasBegun", CASE WHEN command IS NOT NULL THEN
        concat_ws(' ', attempts, md5(checkpoint), (SELECT max(last_event) FROM agui_events WHERE thread = r.thread AND seq = r.seq))
      END AS progress FROM agui_runs r
      UNION ALL SELECT thread, uid, run_id, status, false, NULL FROM agui_queued_runs
    ) r ON r.thread = t.id
    UNION ALL SELECT NULL, user_id, thread_id, id, id || '-' || extract(epoch FROM next_at)::bigint, 'queued', false, NULL
    FROM agui_schedules`,
  );
}

function compare(before: Row[], after: Row[]): Loss[] {
  const kept = new Map(after.map((row) => [row.uid, row]));
  const keptIds = new Set(after.map(({ runId }) => runId));
  const undeleted = new Map(after.filter(({ threadPk }) => threadPk).map((row) => [row.threadPk, row]));
  const losses: Loss[] = [];
  for (const row of before) {
    undeleted.delete(row.threadPk);
    const now = kept.get(row.uid);
    const lose = (what: Loss['what']) => row.runId && losses.push({ thread: row, what, runId: row.runId });
    if (!keptIds.has(row.runId)) lose('job');
    if (row.hasBegun && !now?.hasBegun) lose('run');
    else if (row.status !== (now?.status ?? 'queued')) lose('ending');
    else if (now && row.progress !== now.progress) lose('progress');
  }
  for (const thread of undeleted.values()) losses.push({ thread, what: 'deletion' });
  return losses;
}

/** One run's tool returns more than the database can write in time, beside other runs on the same replica. */
export async function limitStatements({ world, node, evidence, conversation }: Scene) {
  const expect = ({ thread, frames }: Sighting, wanted: string) => {
    const outcome = frames.length ? outcomeOf(frames) : 'a refusal';
    if (outcome !== wanted) evidence.report('no run is harmed by another', thread, `got ${outcome}, not ${wanted}`);
  };
  // Connections that an earlier fault left half-open would fail runs too.
  for (const { back } of world.nodes) back.cut();
  await setTimeout(500);

  await world.postgres.set('statement_timeout', '1s');
  const culprit = conversation();
  let isOver = false;
  const oversized = culprit.oversize(OVERSIZE, { node }).finally(() => (isOver = true));
  await Promise.all(
    Array.from({ length: BYSTANDERS }, conversation).map(async (bystander) => {
      while (!isOver) expect(await bystander.linger({ node }), 'success');
    }),
  );
  expect(await oversized, 'output_not_stored');
  expect(await culprit.chat({ node }), 'success');
  await world.postgres.set('statement_timeout', '0');
}
