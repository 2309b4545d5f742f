import assert from 'node:assert/strict';
import { buffer } from 'node:stream/consumers';
import { AGUI_MEDIA_TYPE } from '@ag-ui/encoder';
import type { Thread } from '../harness/client.js';
import { chosen, compare, median, ROUNDS, table } from '../harness/measure.js';
import { startPostgres } from '../harness/postgres.js';
import { scratchDirectory } from '../harness/processes.js';
import {
  copilotKitPath,
  memoryOf,
  startCopilotKit,
  startNestSse,
  startOurs,
  startServer,
  type Server,
} from '../harness/servers.js';
import { compareOn, onNewThreads, short } from '../harness/workloads.js';
import { FRAMING_EVENTS, prompt } from '../servers/script.js';

const startEmbedded = (directory = scratchDirectory()) => startServer('agui', { DATABASE: directory });

/** Most of a short turn's cost is the HTTP framework's. */
export async function hosts() {
  const servers = await Promise.all([
    startOurs(),
    startCopilotKit({ HOST: 'express' }),
    startOurs({ env: { HOST: 'fastify' } }),
    startCopilotKit(),
  ]);
  const [express, peerExpress, fastify, peerBare] = (await compareOn(servers, short)).map(({ cpuMs }) => cpuMs);
  const row = table('CPU per short turn, ms', 'nestjs-agui', 'CopilotKit', 'CopilotKit ÷ ours');
  row('Both on Express', express, peerExpress, peerExpress / express);
  row('Ours on Fastify, CopilotKit on `node:http`', fastify, peerBare, peerBare / fastify);
}

async function protobufTurn(thread: Thread, deltas: number) {
  const bytes = await buffer(await thread.post('scripted', prompt(deltas), {}, { accept: AGUI_MEDIA_TYPE }));
  let events = 0;
  for (let at = 0; at < bytes.length; at += 4 + bytes.readUInt32BE(at)) events++;
  assert.equal(events, deltas + FRAMING_EVENTS);
}

export async function variants() {
  const [server, embedded] = await Promise.all([startOurs(), startEmbedded()]);
  const row = table('CPU per run, ms', 'Default', 'Protobuf', 'CopilotKit routes', 'Embedded database');
  const sizes = { 'Short turns': [1000, 50, 20], Burst: [60, 20, 1000] };
  for (const [name, [count, atOnce, deltas]] of chosen(sizes)) {
    const turns = onNewThreads(count, atOnce, (thread) => thread.turn(deltas));
    const costs = await compare(
      turns(server),
      onNewThreads(count, atOnce, (thread) => protobufTurn(thread, deltas))(server),
      turns({ ...server, runPath: copilotKitPath }),
      turns(embedded),
    );
    row(name, ...costs.map(({ cpuMs }) => cpuMs));
  }
}

export async function boot() {
  const postgres = await startPostgres();
  const directory = scratchDirectory();
  const starters: Record<string, () => Promise<Server>> = {
    'nestjs-agui on Postgres': () => startOurs({ postgres }),
    'nestjs-agui, embedded': () => startEmbedded(directory),
    'nestjs-agui, embedded, first start': () => startEmbedded(),
    CopilotKit: startCopilotKit,
    'Nest `@Sse`': startNestSse,
  };
  const row = table('Until it listens, median', 'Time, ms', 'CPU, ms', 'Resident memory, MB');
  for (const [name, start] of chosen(starters)) {
    const boots: number[][] = [];
    for (let round = 0; round < ROUNDS; round++) {
      const before = performance.now();
      const server = await start();
      boots.push([performance.now() - before, server.programs[0].takeCpuMs(), (await memoryOf(server)).rss / 1e6]);
      await server.programs[0].stop();
    }
    row(name, ...boots[0].map((_, column) => median(boots.map((figures) => figures[column]))));
  }
}
