import { Injectable } from '@nestjs/common';
import { AguiService } from 'nestjs-agui';
import { PostgresJournalStore, PostgresRepository, PostgresRunStore } from 'nestjs-agui/store';
import type { Checkpoint, EndedRun, JournalChunk, Lease, NewRun, RunRef, UsageRecord } from 'nestjs-agui/store';
import { AguiWorkers, AguiWorkersModule, type AguiWorkersOptions } from 'nestjs-agui/workers';
import { startApp, type AppSetup } from '../support/app.js';
import { until } from '../support/sse.js';

export { gate } from '../support/scripted-agent.js';

/** By thread id, the token of the newest lease. */
const tokens = new Map<string, string>();
const dead = new Set<string>();

/** From now on, the thread's run can store nothing, as if its process had died. Its lease runs out within a second. */
export function crash(threadId: string) {
  dead.add(tokens.get(threadId)!);
}

class MortalRunStore extends PostgresRunStore {
  override begin(run: NewRun) {
    tokens.set(run.key.threadId, run.lease.token);
    return super.begin(run);
  }

  override async adopt(run: RunRef, attempts: number, continues: boolean) {
    const adopted = await super.adopt(run, attempts, continues);
    if (adopted) tokens.set(adopted.threadId, adopted.lease.token);
    return adopted;
  }

  override async renew(lease: Lease) {
    return !dead.has(lease.token) && super.renew(lease);
  }

  override async checkpoint(lease: Lease, checkpoint: Checkpoint) {
    return !dead.has(lease.token) && super.checkpoint(lease, checkpoint);
  }

  override async finish(run: EndedRun) {
    return !dead.has(run.lease.token) && super.finish(run);
  }
}

class MortalJournalStore extends PostgresJournalStore {
  override async append(lease: Lease, chunk: JournalChunk, usage?: UsageRecord[]) {
    return !dead.has(lease.token) && super.append(lease, chunk, usage);
  }
}

@Injectable()
class MortalRepository extends PostgresRepository {
  override readonly runs = new MortalRunStore(this.database, this.codec, this.settings.timing.leaseMs);
  override readonly journal = new MortalJournalStore(this.database, this.codec);
}

/** An app with workers, whose runs `crash` can end. */
export async function startWorkers({ workers, ...setup }: AppSetup & { workers?: Partial<AguiWorkersOptions> } = {}) {
  const app = await startApp({
    ...setup,
    options: { repository: MortalRepository, timing: { leaseMs: 1500 }, ...setup.options },
    imports: [AguiWorkersModule.forRoot({ loadUser: (user) => user, ...workers }), ...(setup.imports ?? [])],
  });
  const runsOf = async (threadId: string, user = 'alice'): Promise<any[]> =>
    (await app.json(`/threads/${threadId}/runs`, { user })).runs;
  /** Waits until the thread has no run that is queued or in progress, and returns its runs. */
  const settled = (threadId: string, user?: string) =>
    until(async () => {
      const runs = await runsOf(threadId, user);
      return runs?.every(({ finishedAt }) => finishedAt) ? runs : undefined;
    });
  return { ...app, agui: app.nest.get(AguiService), workers: app.nest.get(AguiWorkers), runsOf, settled };
}

export type WorkersApp = Awaited<ReturnType<typeof startWorkers>>;

export const alice = { user: { id: 'alice' } };

/** Never resolves, and rejects when the run is aborted. */
export const hang = (signal: AbortSignal) =>
  new Promise<never>((_, reject) =>
    signal.aborted ? reject(signal.reason) : signal.addEventListener('abort', () => reject(signal.reason)),
  );

/** A thread's messages in short: text, `name(args)` for a call, and `= content` for its result. */
export const outline = (messages: any[]) =>
  messages.flatMap(({ role, content, toolCalls = [] }) => [
    ...(content ? [role === 'tool' ? `= ${content.slice(0, 15)}` : content] : []),
    ...toolCalls.map(({ function: fn }: any) => `${fn.name}(${fn.arguments})`),
  ]);
