import assert from 'node:assert/strict';
import { once, EventEmitter } from 'node:events';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { MockProvider, type ModelReply, type ModelRequest } from 'nestjs-agui/testing';
import { repeat, Thread } from '../harness/client.js';
import { chosen, compare, table } from '../harness/measure.js';
import { cleanUp, onCleanUp } from '../harness/processes.js';
import { onNewThreads } from '../harness/workloads.js';
import { aegra } from '../products/aegra.js';
import { mastra } from '../products/mastra.js';
import { ours } from '../products/ours.js';
import type { Product } from '../products/product.js';
import { DELTA, orderOf, prompt } from '../servers/script.js';

const LOOK_UP = 'Look it up.';
const WITH_TOOL = `${LOOK_UP} ${prompt(20)}`;
/** The rounds are small, so their own warm-up would leave Node compiling. */
const WARM_UP_RUNS = 100;
const PATIENCE_MS = 120_000;

const PAIRS = {
  'Mastra, plain': [ours('Mastra', { durable: false }), mastra({ durable: false })],
  'Mastra, durable': [ours('Mastra', { durable: true }), mastra({ durable: true })],
  Aegra: [ours('LangGraph', { durable: true }), aegra],
};

/** What the user asks, and how many runs make a round. They all run at once. */
const TURNS = {
  '20 tokens': { content: prompt(20), runs: 20 },
  'a tool call and 20 tokens': { content: WITH_TOOL, runs: 20 },
  '300 tokens': { content: prompt(300), runs: 4 },
};

const replyTo = (content: string) => DELTA.repeat(orderOf(content).deltas);

function answer({ text: content, results }: ModelRequest): ModelReply {
  if (content.startsWith(LOOK_UP) && !results.length) return { calls: [{ name: 'lookup', args: { key: 'order' } }] };
  return { text: Array(orderOf(content).deltas).fill(DELTA) };
}

async function startProvider(...settings: Parameters<typeof MockProvider.start>) {
  const provider = await MockProvider.start(...settings);
  onCleanUp(() => provider.close());
  return provider;
}

async function runTurn(product: Product, thread: Thread, content: string) {
  const stream = await text(await product.post(thread, content));
  const events = [...stream.matchAll(/^data: (?!\[DONE\])(.*)/gm)].map(([, json]) => JSON.parse(json));
  assert.equal(product.streamedReply(events), replyTo(content));
  return thread;
}

/** Reads the thread back through the product's own routes. */
async function assertStored(product: Product, thread: Thread, content: string) {
  const texts = [content, ...(content.startsWith(LOOK_UP) ? ['found'] : []), replyTo(content)];
  const stored = await product.stored(thread);
  assert.ok(stored.completed, `${product.name} has not stored the run as completed.`);
  // Mastra trims the reply of a run that it has recovered.
  assert.equal(stored.texts.join('\n').trimEnd(), texts.join('\n').trimEnd());
}

async function startWarm(product: Product, provider: string) {
  const start = await product.prepare(provider);
  const server = await start();
  await repeat(WARM_UP_RUNS, 20, () => runTurn(product, new Thread(server), WITH_TOOL));
  return server;
}

export async function durablePeers() {
  const row = table('CPU per run, ms', 'nestjs-agui', 'Of it in Postgres', 'Peer', 'Of it in databases', 'Peer ÷ ours');
  for (const [peerName, products] of chosen(PAIRS)) {
    const provider = await startProvider(answer, { record: false });
    const servers = await Promise.all(products.map((product) => startWarm(product, provider.origin)));
    for (const [turnName, { content, runs }] of Object.entries(TURNS)) {
      const costs = await compare(
        ...products.map((product, side) =>
          onNewThreads(runs, runs, (thread) => runTurn(product, thread, content))(servers[side]),
        ),
      );
      for (const [side, { results }] of costs.entries()) {
        await repeat(results.length, 5, (index) => assertStored(products[side], results[index], content));
      }
      const cells = costs.flatMap(({ cpuMs, partsMs }) => [cpuMs, cpuMs - partsMs[0]]);
      row(`${peerName}: ${turnName}`, ...cells, costs[1].cpuMs / costs[0].cpuMs);
    }
    await cleanUp();
  }
}

/** Kills the server in the model call that follows a tool call, and starts it again at once, as a supervisor would. */
async function timeRecovery(product: Product) {
  const calls = new EventEmitter();
  let killed = false;
  const provider = await startProvider((request) => {
    if (!request.results.length) return answer(request);
    calls.emit('afterTool', performance.now());
    return killed ? answer(request) : { text: DELTA, end: 'hang' };
  });
  const nextStep = () => Promise.race([once(calls, 'afterTool'), sleep(PATIENCE_MS, [], { ref: false })]);

  const start = await product.prepare(provider.origin);
  const thread = new Thread(await start());
  const reached = nextStep();
  // The kill breaks this stream.
  (await product.post(thread, WITH_TOOL)).resume().on('error', () => {});
  assert.ok((await reached).length, `${product.name} did not call the model after the tool.`);
  // A product may store its checkpoint while the next step is already running.
  await sleep(1000);

  killed = true;
  const continued = nextStep();
  const killedAt = performance.now();
  thread.server.programs[0].child.kill('SIGKILL');
  thread.server = await start();
  const listeningAt = performance.now();
  const [continuedAt] = await continued;
  const seconds = (time: number) => (time - killedAt) / 1000;
  if (!continuedAt) return [seconds(listeningAt), `over ${PATIENCE_MS / 1000}`];

  while (!(await product.stored(thread)).completed && performance.now() < continuedAt + PATIENCE_MS) await sleep(250);
  await assertStored(product, thread, WITH_TOOL);
  assert.equal(provider.requests.length, 3, 'Only the model call that was cut short is made again.');
  return [seconds(listeningAt), seconds(continuedAt)];
}

export async function killToNextStep() {
  const row = table('Seconds after SIGKILL', 'Listening again', 'Next step');
  const products = [...PAIRS['Mastra, durable'], ...PAIRS.Aegra];
  for (const [name, product] of chosen(Object.fromEntries(products.map((each) => [each.name, each])))) {
    row(name, ...(await timeRecovery(product)));
    await cleanUp();
  }
}
