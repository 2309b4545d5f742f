import assert from 'node:assert/strict';
import type { Interrupt } from '@ag-ui/core';
import { assertSame } from '../assert-same.js';
import { approve, call, required, shownResult, type ContractCase } from '../case.js';
import type { Chat } from '../chat.js';
import type { Stage } from '../stage.js';
import { pauseInSubagent } from './native-approvals.js';

/** Answers the approval of `wire(a)` with an edit, which is applied if the interrupt offers that, and else refused. */
async function tryEdit(stage: Stage, chat: Chat, interrupts: Interrupt[], capability: string): Promise<void> {
  const offered = 'editedArgs' in (interrupts[0].responseSchema?.properties ?? {});
  const declared: unknown = stage.capabilities.custom?.[capability];
  assert.equal(declared ?? offered, offered, `custom.${capability} must say what the interrupt's responseSchema does.`);

  const edit = (key: unknown): object => ({ approved: true, editedArgs: { key } });
  const unfit = offered ? { approved: true, editedArgs: 'not an object' } : edit('b');
  assert.equal(await chat.refusalOf(interrupts[0], unfit), 'invalid_answer');
  assertSame(stage.tools.executions, []);

  assert.equal((await chat.answer(interrupts, offered ? edit('b') : approve)).text, 'All done.');
  const key = offered ? 'b' : 'a';
  assertSame(stage.tools.executions, [`wire:${key}`]);
  const afterTool = stage.provider.requests.find(({ results }) => results.some(({ name }) => name === 'wire'));
  assert.match(shownResult(required(afterTool, 'wire'), 'wire'), new RegExp(`wire result for ${key}`));
}

export const editCases: ContractCase[] = [
  {
    name: "applies or refuses an edit on the framework's approval, as its capabilities say",
    needs: ['nativeApprovals'],
    async run(stage) {
      stage.replies({ calls: [call('wire', 'a')] }, 'All done.');
      const chat = stage.chat('nativeApproval');
      await tryEdit(stage, chat, (await chat.say('Pay')).interrupts, 'nativeEdits');
    },
  },
  {
    name: 'applies or refuses an edit on an approval inside a subagent, as its capabilities say',
    needs: ['subagents', 'nestedApprovals'],
    async run(stage) {
      const chat = stage.chat('subagent');
      await tryEdit(stage, chat, await pauseInSubagent(stage, chat, 'Invoice paid.', 'All done.'), 'nestedEdits');
    },
  },
  {
    name: "runs nothing on an edit inside a subagent that breaks the tool's schema",
    needs: ['subagents', 'nestedApprovals'],
    async run(stage) {
      const chat = stage.chat('subagent');
      const [interrupt] = await pauseInSubagent(stage, chat, 'Invoice paid.', 'All done.');
      await chat.refusalOf(interrupt, { approved: true, editedArgs: { key: 7 } });
      assertSame(stage.tools.executions, []);
    },
  },
];
