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

/** Runs in each replica. Every third call of these methods goes wrong. */
export default function plantBugs(app: INestApplication) {
  const sabotage = (target: any, method: string, wrong: (real: Function, ...args: any[]) => unknown) => {
    const real = target[method].bind(target);
    let calls = 0;
    target[method] = (...args: unknown[]) => (++calls % 3 ? real(...args) : wrong(real, ...args));
  };
  const repository = app.get(SessionRepository);

  // Acknowledges an answer that it does not store.
  sabotage(repository, 'finish', (finish, run) => finish({ ...run, ending: { ...run.ending, output: [] } }));
  // Retries a tool.
  sabotage(app.get(Payments), 'pay', async (pay, ...args) => (await pay(...args), pay(...args)));
  // Gives the thread back as soon as it has it, and never learns of a lost lease.
  sabotage(repository, 'begin', async (begin, run) => {
    const thread = await begin(run);
    const closing = { event: { type: 'RUN_ERROR', code: 'shutting_down', message: '' }, lastEvent: 1 };
    const ended: any = { lease: { ...run, thread }, status: 'failed', closing, ending: { output: [] } };
    if (thread) await repository.finish(ended);
    return thread;
  });
  const append = repository.append.bind(repository);
  repository.append = (lease, chunk) => append(lease, chunk).then(() => true);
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
