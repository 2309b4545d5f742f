import { Agent } from '@mastra/core/agent';
import { MastraAdapter } from 'nestjs-agui/mastra';
import { z } from 'zod';
import { register, toolOf } from '../contract/fixtures/mastra.js';
import { formatsOf, mastraSettings } from '../support/models.js';
import { durableLoopCases, sideBySide, UNKNOWN, type Kit } from './tool-loop-cases.js';

const inputSchema = z.object({ thread: z.string(), n: z.number() });

async function agent({ format, provider, work: execute }: Kit, id: string, config = {}, forModel?: string) {
  const tools = {
    own: toolOf('own', { inputSchema, execute, forModel }),
    guarded: toolOf('guarded', { inputSchema, execute, approval: true }),
  };
  return new Agent({ id, name: id, instructions: id, ...(await mastraSettings(format, provider)), tools, ...config });
}

const outputProcessors = [{ id: 'last', processOutputResult: ({ messages }: any) => messages }];

const maskThreadIds = {
  id: 'mask',
  processInput: ({ messages }: any) =>
    messages.map((message: any) => {
      if (message.role !== 'user') return message;
      const parts = message.content.parts.map((part: any) => ({ ...part, text: part.text.replace(/-\w{12}$/, '-*') }));
      return { ...message, content: { format: 2, parts } };
    }),
};

const maskFirstStep = {
  id: 'step',
  processOutputStep: ({ messages }: any) =>
    messages.map((message: any) => {
      const parts = message.content.parts.map((part: any) =>
        part.text === 'Step 0.' ? { ...part, text: 'Masked.' } : part,
      );
      return { ...message, content: { ...message.content, content: undefined, parts } };
    }),
};

const { start, step, format } = durableLoopCases({
  adapter: MastraAdapter,
  formats: formatsOf.mastra,
  agents: {
    main: async (kit) => register(await agent(kit, 'main', { agents: { helper: await agent(kit, 'subagent') } })),
    brief: (kit) => agent(kit, 'main', {}, 'In short.'),
    hidden: (kit) => {
      const transform = { display: { input: ({ input }: any) => input, output: () => 'Hidden' } };
      return agent(kit, 'main', { tools: { own: toolOf('own', { inputSchema, execute: kit.work }, { transform }) } });
    },
    masking: (kit) => agent(kit, 'main', { inputProcessors: [maskThreadIds] }),
    stepwise: (kit) => agent(kit, 'main', { outputProcessors: [maskFirstStep] }),
    checked: async (kit) =>
      agent(kit, 'main', { outputProcessors, agents: { helper: await agent(kit, 'subagent', { outputProcessors }) } }),
  },
  reportsResultsTogether: true,
  delegate: (prompt) => ({ name: 'agent-helper', args: { prompt } }),
});

sideBySide('gives the next attempt what `toModelOutput` made of a result', async () => {
  const { said, job, nextTurn } = await start({ steps: [['own']], crashes: ['text 1'] }, `brief-${format}`);
  expect(said).toEqual([...step(0, ['own', 1]), 'Done.']);
  expect(job.requests.at(-1)!.results).toMatchObject([{ text: 'In short.' }]);
  expect(JSON.stringify((await nextTurn()).messages)).not.toContain('did 1');
});

sideBySide('gives the next attempt the result that a transform hides from clients', async () => {
  const { said, job } = await start({ steps: [['own']], crashes: ['text 1'] }, `hidden-${format}`);
  expect(said).toEqual([...step(0, ['own', 1, 'Hidden']), 'Done.']);
  expect(job.requests.at(-1)!.results).toMatchObject([{ text: 'did 1' }]);
});

sideBySide('keeps the input masked, for the model and in the thread', async () => {
  const { thread, job } = await start({ steps: [['own']], crashes: ['tool 1'] }, `masking-${format}`);
  const masked = `${job.threadId.slice(0, 23)}-*`;
  expect(thread.messages[0].content).toBe(masked);
  expect(job.requests.map(({ text }) => text)).toEqual([masked, masked]);
});

sideBySide('takes back the text that no processor of the result will see', async () => {
  const plan = { steps: [['delegate']], subagent: [['own']], crashes: ['tool 11'] };
  const { said, nextTurn } = await start(plan, `checked-${format}`);
  expect(said.toSorted()).toEqual([`= ${UNKNOWN}`, `= ${UNKNOWN}`, 'Done.', 'agent-helper', 'own 11']);
  expect(JSON.stringify((await nextTurn()).messages)).not.toContain('Step 0.');
});

sideBySide("takes back the text that a step's processor has masked, and keeps what it has passed", async () => {
  const { said, job } = await start({ steps: [['own'], ['own']], crashes: ['tool 2'] }, `stepwise-${format}`);
  expect(JSON.stringify(job.requests.at(-1)!.messages)).toContain('Masked.');
  expect(said).toEqual(['own 1', '= did 1', ...step(1, ['own', 2, UNKNOWN]), 'Done.']);
});
