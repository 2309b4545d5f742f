import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { startPostgres } from '../harness/postgres.js';
import { startOurs } from '../harness/servers.js';
import type { Product } from './product.js';

const FOLDER = resolve('test/bench/peers/mastra');

export const mastra = ({ durable }: { durable: boolean }): Product => ({
  name: "Mastra's server",
  async prepare(provider) {
    if (!existsSync(`${FOLDER}/node_modules`)) execFileSync('npm', ['ci', '--ignore-scripts'], { cwd: FOLDER });
    const env = { PROVIDER: provider, ...(durable && { DURABLE: '1' }) };
    const postgres = await startPostgres();
    return () => startOurs({ server: `${FOLDER}/server.js`, env, postgres });
  },
  post: (thread, content) =>
    thread.open('/api/agents/scripted/stream', { body: { messages: content, memory: { thread: thread.id } } }),
  streamedReply(events) {
    const finish = events.findLast(({ type }) => type === 'finish');
    assert.equal(finish?.payload.stepResult.reason, 'stop', JSON.stringify(events.at(-1)));
    return events.map(({ type, payload }) => (type === 'text-delta' ? payload.text : '')).join('');
  },
  async stored(thread) {
    const { messages } = await thread.json(`/api/memory/threads/${thread.id}/messages?agentId=scripted`);
    const parts = messages.flatMap(({ content }: any) => content.parts);
    // Mastra keeps no record of a run that has ended, only its messages.
    return {
      completed: parts.at(-1)?.type === 'text' && messages.at(-1).role === 'assistant',
      texts: parts.flatMap(({ text, toolInvocation }: any) => text || toolInvocation?.result || []),
    };
  },
});
