import type { INestApplication } from '@nestjs/common';
import { AguiService, SessionRepository } from 'nestjs-agui';
import { Payments } from '../postgres/fixture/agents.js';
import type { Violation } from './evidence.js';

/** The promises that the bugs below break. */
export const PLANTED: Violation['promise'][] = [
  'no acknowledged run is lost',
  'no tool runs twice or without approval',
  'no two runs at once on a thread',
  'no malformed stream',
  'nothing is seen by the wrong user',
];

/** Runs in each replica. Every fifth call of these methods goes wrong. */
export default function plantBugs(app: INestApplication) {
  const sabotage = (target: any, method: string, wrong: (real: Function, ...args: any[]) => unknown) => {
    const real = target[method].bind(target);
    let calls = 0;
    target[method] = (...args: unknown[]) => (++calls % 5 ? real(...args) : wrong(real, ...args));
  };
  const repository = app.get(SessionRepository);

  // Acknowledges an answer that it does not store.
  sabotage(repository, 'finish', (finish, run) => finish({ ...run, ending: { ...run.ending, output: [] } }));
  // Retries a tool.
  sabotage(app.get(Payments), 'pay', async (pay, ...args) => (await pay(...args), pay(...args)));
  // Frees the thread under a run that is still going.
  sabotage(repository, 'append', async (append, lease, chunk) => {
    const closing = { event: { type: 'RUN_FINISHED', threadId: '', runId: '' }, lastEvent: chunk.lastEvent + 1 };
    return repository.finish({ lease, chunk, closing, status: 'cancelled', ending: { output: [] } } as any);
  });
  // Rejoins one event late.
  sabotage(app.get(AguiService), 'runEvents', (read, caller, thread, run, after) =>
    read(caller, thread, run, after + 1),
  );
  // Looks a thread up under another user.
  sabotage(repository, 'findRun', async (find, key, runId) => {
    for (let user = 0; user < 20; user++) {
      const run = await find({ ...key, userId: `user-${user}` }, runId);
      if (run) return run;
    }
  });
}
