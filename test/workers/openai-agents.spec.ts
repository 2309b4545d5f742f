import { Agent, handoff, tool } from '@openai/agents';
import { OpenAiAgentsAdapter } from 'nestjs-agui/openai-agents';
import { z } from 'zod';
import { formatsOf, openAiAgentsModel } from '../support/models.js';
import { durableLoopCases, sideBySide, UNKNOWN, type Kit } from './tool-loop-cases.js';

const parameters = z.object({ thread: z.string(), n: z.number() });
const modelSettings = { store: false, providerData: { include: ['reasoning.encrypted_content'] } };

async function agent({ format, provider, work: execute }: Kit, name: string, { tools = [], ...config }: any = {}) {
  const own = { description: 'Works', parameters, execute };
  return new Agent({
    name,
    instructions: name,
    model: await openAiAgentsModel(format, provider),
    ...(format === 'openai-responses' && { modelSettings }),
    tools: [tool({ name: 'own', ...own }), tool({ name: 'guarded', needsApproval: true, ...own }), ...tools],
    ...config,
  });
}

const asTool = async (kit: Kit, config = {}) => (await agent(kit, 'subagent', config)).asTool({ toolName: 'ask' });
const guardrail = (tripwireTriggered: () => boolean) => ({
  name: 'check',
  execute: async () => ({ tripwireTriggered: tripwireTriggered(), outputInfo: undefined }),
});
let inputChecks = 0;

const { start, step, format } = durableLoopCases({
  adapter: OpenAiAgentsAdapter,
  formats: formatsOf['openai-agents'],
  agents: {
    main: async (kit) => agent(kit, 'main', { tools: [await asTool(kit)] }),
    triage: async (kit) => agent(kit, 'triage', { handoffs: [await agent(kit, 'specialist')] }),
    checked: async (kit) =>
      agent(kit, 'main', { tools: [await asTool(kit, { outputGuardrails: [guardrail(() => false)] })] }),
    slow: async (kit) => {
      const onHandoff = (_: unknown, args: any) => kit.work(args).then(() => undefined);
      const handoffs = [handoff(await agent(kit, 'specialist'), { onHandoff, inputType: parameters })];
      return agent(kit, 'triage', { handoffs });
    },
    picky: (kit) => {
      const needsApproval = async (_: unknown, { n }: { n: number }) => n === 1;
      return agent(kit, 'main', {
        tools: [tool({ name: 'maybe', description: 'Works', parameters, execute: kit.work, needsApproval })],
      });
    },
    strict: (kit) => agent(kit, 'main', { inputGuardrails: [guardrail(() => ++inputChecks > 1)] }),
  },
  delegate: (input) => ({ name: 'ask', args: { input } }),
});

for (const place of ['text 1', 'tool 2'])
  sideBySide(`goes on with the agent that a handoff went to, after a crash in ${place}`, async () => {
    const plan = { steps: [['transfer_to_specialist'], ['own']], crashes: [place] };
    const { run, job, nextTurn } = await start(plan, `triage-${format}`);
    expect(run).toMatchObject({ status: 'completed', attempts: 2 });
    expect(job.ran).toEqual([2]);
    await nextTurn();
    const [first, ...rest] = job.requests.map(({ instructions }) => instructions);
    expect([first, ...new Set(rest)]).toEqual(['triage', 'specialist']);
  });

sideBySide('still asks for an approval that a function decides on, beside a lost call', async () => {
  const { job, ending, approve } = await start({ steps: [['maybe', 'maybe']], crashes: ['tool 2'] }, `picky-${format}`);
  expect((await approve(ending)).said).toEqual(['Step 0.', 'maybe 1', 'maybe 2', `= ${UNKNOWN}`, '= did 1', 'Done.']);
  expect(job.ran).toEqual([2, 1]);
});

sideBySide('stays with the agent whose handoff was lost, and does not repeat `onHandoff`', async () => {
  const { said, job } = await start({ steps: [['transfer_to_specialist']], crashes: ['tool 1'] }, `slow-${format}`);
  expect(said).toEqual([...step(0, ['transfer_to_specialist', 1, UNKNOWN]), 'Done.']);
  expect(job.ran).toEqual([1]);
  expect(job.requests.map(({ instructions }) => instructions)).toEqual(['triage', 'triage']);
});

sideBySide('runs the input guardrails in each attempt', async () => {
  const { run, job } = await start({ steps: [['own']], crashes: ['text 0'] }, `strict-${format}`);
  expect(run).toMatchObject({ status: 'failed', attempts: 2, error: { code: 'guardrail' } });
  expect(job.ran).toEqual([]);
});

sideBySide("takes back a lost subagent's answer, which its guardrail has not seen", async () => {
  const inTool = () => new Promise((resolve) => setTimeout(resolve, 300));
  const plan = { steps: [['delegate', 'own']], subagent: [], crashes: ['subagent text 0'], inTool };
  const { run, said } = await start(plan, `checked-${format}`);
  expect(run).toMatchObject({ status: 'completed', attempts: 2 });
  expect(said).not.toContain('Half');
  expect(said).toEqual(expect.arrayContaining([step(0)[0], `= ${UNKNOWN}`, 'Done.']));
});
