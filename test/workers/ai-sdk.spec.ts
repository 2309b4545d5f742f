import { smoothStream, tool, ToolLoopAgent } from 'ai';
import { agentTool, AiSdkAdapter } from 'nestjs-agui/ai-sdk';
import { z } from 'zod';
import { aiSdkSettings, formatsOf } from '../support/models.js';
import { durableLoopCases, sideBySide, UNKNOWN, type Kit } from './tool-loop-cases.js';

const inputSchema = z.object({ thread: z.string(), n: z.number() });

async function agent({ format, provider, work }: Kit, id: string, tools = {}, settings = {}) {
  const own = tool({ inputSchema, execute: work });
  return new ToolLoopAgent({
    id,
    instructions: id,
    ...(await aiSdkSettings(format, provider)),
    tools: { own, guarded: own, ...tools },
    toolApproval: { guarded: 'user-approval' },
    ...settings,
  });
}

const { start, step, format } = durableLoopCases({
  adapter: AiSdkAdapter,
  formats: formatsOf['ai-sdk'],
  agents: {
    main: async (kit) => agent(kit, 'main', { ask: agentTool(await agent(kit, 'subagent'), { description: 'Asks' }) }),
    brief: (kit) => {
      const toModelOutput = () => ({ type: 'text' as const, value: 'In short.' });
      return agent(kit, 'main', { own: tool({ inputSchema, execute: kit.work, toModelOutput }) });
    },
    slow: (kit) => agent(kit, 'main', {}, { streamRetries: 1 }),
  },
  options: { slow: { experimental_transform: smoothStream({ delayInMs: 100 }) } },
  delegate: (task) => ({ name: 'ask', args: { task } }),
});

sideBySide('waits for a stream that is behind its tools', async () => {
  const { said, job } = await start({ steps: [['own']], crashes: ['tool 1'] }, `slow-${format}`);
  expect(said).toEqual([...step(0, ['own', 1, UNKNOWN]), 'Done.']);
  expect(job.asked).toEqual([0, 1]);
});

sideBySide('gives the next attempt what `toModelOutput` made of a result', async () => {
  const { said, job, nextTurn } = await start({ steps: [['own']], crashes: ['text 1'] }, `brief-${format}`);
  expect(said).toEqual([...step(0, ['own', 1]), 'Done.']);
  expect(job.requests.at(-1)!.results).toMatchObject([{ text: 'In short.' }]);
  expect(JSON.stringify((await nextTurn()).messages)).not.toContain('did 1');
});
