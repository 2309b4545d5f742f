import assert from 'node:assert/strict';
import { startPostgres } from '../harness/postgres.js';
import { startOurs } from '../harness/servers.js';
import type { Product } from './product.js';

export const ours = (framework: 'Mastra' | 'LangGraph', { durable }: { durable: boolean }): Product => ({
  name: `nestjs-agui with ${framework}`,
  async prepare(provider) {
    const env = { FRAMEWORK: framework, PROVIDER: provider, ...(durable && { DURABLE: '1' }) };
    const postgres = await startPostgres();
    return () => startOurs({ server: 'durable', env, postgres });
  },
  post: (thread, content) => thread.post('scripted', content),
  streamedReply(events) {
    assert.equal(events.at(-1).type, 'RUN_FINISHED', JSON.stringify(events.at(-1)));
    return events.map(({ type, delta }) => (type === 'TEXT_MESSAGE_CONTENT' ? delta : '')).join('');
  },
  async stored(thread) {
    const { runs } = await thread.json(`${thread.path}/runs`);
    const { messages } = await thread.json(thread.path);
    return { completed: runs[0].status === 'completed', texts: messages.flatMap(({ content }: any) => content || []) };
  },
});
