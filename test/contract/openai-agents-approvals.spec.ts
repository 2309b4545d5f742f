import { EventType } from '@ag-ui/core';
import { ToolGuardrailFunctionOutputFactory } from '@openai/agents';
import { approve, call } from '../../libs/testing/src/contract/case.js';
import { agent, delegate, frontend, kept, last, play, provider, ran, wire } from './fixtures/openai-agents-app.js';

describe('approvals', () => {
  test("an edit passes through the tool's guardrails, and the agent's listeners hear the call", async () => {
    const guardrail = {
      name: 'g',
      run: async ({ toolCall }: any) => (ran.push(toolCall.arguments), ToolGuardrailFunctionOutputFactory.allow()),
    };
    const main = agent('a', { tools: [wire({ inputGuardrails: [guardrail] })] });
    main.on('agent_start', () => ran.push('start'));
    main.on('agent_tool_end', () => ran.push('end'));
    const chat = play(main, [{ calls: [call('wire', 'a')] }, 'Sent']);
    await chat.answer((await chat.say('Pay')).interrupts, { approved: true, editedArgs: { key: 'b' } });
    expect(ran).toEqual(['start', '{"key":"b"}', 'wire:b', 'end', 'start']);
  });

  test('nobody is asked to approve broken arguments', async () => {
    const chat = play(agent('a', { tools: [wire({ needsApproval: async () => true })] }), [
      { calls: [{ name: 'wire', args: '[1]' }] },
    ]);
    const run = await chat.say('Pay');
    // The SDK sends the broken call back within its run, which this provider refuses.
    expect(provider.requests.pop()?.results).toHaveLength(1);
    expect(run.of(EventType.RUN_FINISHED)).toEqual([]);
    expect(run.resultOf(run.call('wire').id)).toBeDefined();
    expect(ran).toEqual([]);
  });

  test('two levels down: a denial, then a second pause, and the run context is never stored', async () => {
    const inner = agent('inner', { tools: [wire()] });
    const middle = agent('middle', { tools: [inner.asTool({})] });
    const chat = play(agent('a', { tools: [middle.asTool({})] }), [
      { calls: [delegate('middle')] },
      { calls: [delegate('inner')] },
      { calls: [call('wire', 'a')] },
      { calls: [call('wire', 'b')] },
      'Inner done',
      'Middle done',
      'All done',
    ]);
    const first = await chat.say('Pay');
    const [outer, nested] = first.of(EventType.SUBAGENT_STARTED);
    expect(nested).toMatchObject({ name: 'inner', parentSubagentRunId: outer.subagentRunId });
    const second = await chat.answer(first.interrupts, { approved: false, reason: 'Too much' });
    expect(last().results[0].text).toContain('Too much');
    const stored = JSON.stringify(kept);
    expect(stored).toContain('agui_paused_call');
    expect(stored).not.toContain('key-of-');
    expect((await chat.answer(second.interrupts, approve)).text).toBe('All done');
    expect(ran).toEqual(['wire:b']);
  });

  test('one step pauses for a nested approval, its own and the frontend, and a message sent meanwhile follows', async () => {
    const inner = agent('inner', { tools: [wire()] });
    const chat = play(agent('a', { tools: [inner.asTool({}), wire()] }), [
      { calls: [delegate('inner'), call('wire', 'top'), { name: 'pick' }] },
      { calls: [call('wire', 'nested')] },
      'Inner done',
      'All done',
      'Welcome',
    ]);
    const paused = await chat.say('Pay', frontend('pick'));
    chat.addResult(paused.call('pick').id, 'picked');
    chat.client.pendingInterrupts = [];
    const again = await chat.say('Hurry');
    expect((await chat.answer(again.interrupts, approve, approve)).text).toBe('All done');
    expect(last().text).toBe('Hurry');
    expect((await chat.say('Thanks')).text).toBe('Welcome');
    expect(ran.toSorted()).toEqual(['wire:nested', 'wire:top']);
  });

  test('a nested tool does not run again when the parent model fails and the resume is repeated', async () => {
    const chat = play(agent('a', { tools: [agent('inner', { tools: [wire()] }).asTool({})] }), [
      { calls: [delegate('inner')] },
      { calls: [call('wire', 'a')] },
      'Inner done',
      { error: { status: 401, message: 'Down' } },
      'All done',
    ]);
    const { interrupts } = await chat.say('Pay');
    expect((await chat.answer(interrupts, approve)).events.at(-1)?.type).toBe('RUN_ERROR');
    expect((await chat.answer(interrupts, approve)).text).toBe('All done');
    expect(last().results.map(({ text }) => text)).toEqual(['Inner done']);
    expect(ran).toEqual(['wire:a']);
  });

  test('an agent tool that itself needs approval streams after it', async () => {
    const chat = play(agent('a', { tools: [agent('inner').asTool({ needsApproval: true })] }), [
      { calls: [delegate('inner')] },
      'Inner done',
      'All done',
    ]);
    const run = await chat.answer((await chat.say('Go')).interrupts, approve);
    expect(run.textOf(run.of(EventType.SUBAGENT_STARTED)[0].subagentRunId)).toBe('Inner done');
    expect([run.text, last().results[0].text]).toEqual(['All done', 'Inner done']);
  });
});
