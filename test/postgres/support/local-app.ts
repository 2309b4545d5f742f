import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { AguiService, type AguiOptions } from 'nestjs-agui';
import { startApp } from '../../support/app.js';
import type { TestDatabase } from '../../support/database.js';
import { Payments, scriptedAgents } from '../fixture/agents.js';
import { Ledger } from '../fixture/ledger.js';

export const newLedger = () => new Ledger(mkdtempSync(join(process.env.AGUI_TEST_SCRATCH!, 'ledger-')));

/** The scripted agents in this process, for tests that also need the service or the log. */
export async function startLocalApp(database: TestDatabase, ledger: Ledger, options?: AguiOptions) {
  const providers = [{ provide: Ledger, useValue: ledger }, Payments, ...scriptedAgents];
  const app = await startApp({ database, options, providers });
  /** The app as `tenant/id` sees it. */
  const as = (user: string) => {
    const api: typeof app = {
      ...app,
      post: (agent, input, call) => app.post(agent, input, { ...call, user }),
      fetch: (path, call) => app.fetch(path, { ...call, user }),
      json: (path, call) => app.json(path, { ...call, user }),
    };
    return { api };
  };
  /** Collects the log from now on. Nest has one logger for the whole process. */
  const recordLog = () => {
    const lines: string[] = [];
    const record = (level: string) => (message: unknown) => void lines.push(`${level}: ${String(message)}`);
    app.nest.useLogger({ log: record('log'), warn: record('warn'), error: record('error') });
    return lines;
  };
  return { api: app, agui: app.nest.get(AguiService), close: app.close, as, recordLog };
}

export type LocalApp = Awaited<ReturnType<typeof startLocalApp>>;
