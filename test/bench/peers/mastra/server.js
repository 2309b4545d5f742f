// Mastra's own server, with its threads in Postgres.
import { serve } from '@hono/node-server';
import { createDurableAgent } from '@mastra/core/agent/durable';
import { ConsoleLogger } from '@mastra/core/logger';
import { Mastra } from '@mastra/core/mastra';
import { MastraServer } from '@mastra/hono';
import { Memory } from '@mastra/memory';
import { PostgresStore } from '@mastra/pg';
import { Hono } from 'hono';
import { createAgent } from '../../servers/mastra-agent.js';
import { announce, userOf } from '../../servers/script.js';

const { DATABASE, DURABLE, PROVIDER } = process.env;
const agent = createAgent(PROVIDER, { memory: new Memory() });
const storage = new PostgresStore({ id: 'bench', connectionString: DATABASE });
const mastra = new Mastra({
  agents: { scripted: DURABLE ? createDurableAgent({ agent }) : agent },
  storage,
  // Without this, a durable agent stores no checkpoints and does not survive a crash.
  recovery: { durableAgents: DURABLE ? 'auto' : 'off' },
  logger: new ConsoleLogger({ level: 'warn' }),
  server: {
    auth: {
      authenticateToken: async (token) => userOf(token),
      authorizeUser: (user) => Boolean(user),
      mapUserToResourceId: (user) => user,
    },
  },
});
await storage.init();

const app = new Hono();
await new MastraServer({ app, mastra }).init();
serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0 }, ({ port }) => announce(port));
// The server that `mastra build` generates makes the same call as it starts.
if (DURABLE) await mastra.recoverAllDurableAgents();
