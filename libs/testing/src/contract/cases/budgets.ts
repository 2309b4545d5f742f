import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { EventType } from '@ag-ui/core';
import { AguiRunError, type AguiInterceptor } from '../../../../../src/index.js';
import type { ModelReply } from '../../provider/index.js';
import type { ContractAgent } from '../app.js';
import { assertSame } from '../assert-same.js';
import { assertUsable, call, transcript, until, type ContractCase } from '../case.js';
import type { RunRecord } from '../run-record.js';
import type { Stage } from '../stage.js';

/** The budget is on the input: Gemini can report a call's output after the framework has run its tools. */
const usage = { input: 100, output: 10 };

class Budget implements AguiInterceptor {
  limit = 0;
  /** What the user had spent at each check. */
  seen: number[] = [];

  constructor(private readonly stage: Stage) {}

  async beforeModelCall({ user }: { user: { id: string } }): Promise<void> {
    const { inputTokens } = await this.stage.usageOf(user.id);
    this.seen.push(inputTokens);
    if (inputTokens >= this.limit) throw new AguiRunError('over_budget', 'No tokens are left.');
  }
}

function assertRefused(run: RunRecord): void {
  assert.equal(run.of(EventType.RUN_ERROR)[0]?.code, 'over_budget');
}

/** Allows as many calls as there are replies, and expects the agent to want one more. */
async function refusesAfter(stage: Stage, budget: Budget, agent: ContractAgent, replies: ModelReply[]): Promise<void> {
  const user = randomUUID();
  const chat = stage.chat(agent, { user });
  const before = stage.provider.requests.length;
  Object.assign(budget, { limit: 100 * replies.length, seen: [] });
  stage.replies(...replies.map((reply) => ({ ...reply, usage })));
  assertRefused(await chat.say('Begin'));
  assertSame(budget.seen, [0, ...replies.map((_, index) => 100 * (index + 1))]);
  assert.equal(stage.provider.requests.length - before, replies.length);
  assert.equal((await stage.usageOf(user)).inputTokens, budget.limit);
  budget.limit = Infinity;
  await assertUsable(stage, chat);
  assert.equal(transcript(stage.lastRequest)[0], 'user: Begin');
}

async function keepsDenial(stage: Stage, budget: Budget, agent: ContractAgent, tool: string): Promise<void> {
  const chat = stage.chat(agent, { user: randomUUID() });
  budget.limit = 100;
  stage.tools.executions = [];
  stage.replies({ calls: [call(tool, 'a')], usage });
  const paused = await chat.say('Pay');
  const denied = await chat.answer(paused.interrupts, { approved: false });
  assertRefused(denied);
  assert.match(denied.resultOf(paused.call(tool).id) ?? '', /denied/);
  assertSame((await chat.stored()).interrupts, []);
  await chat.refusalOf(paused.interrupts[0], { approved: true });
  assertSame(stage.tools.executions, []);
}

export const budgetCases: ContractCase[] = [
  {
    name: "asks a budget before each model call, a subagent's too, and keeps a denial that comes before a refusal",
    needs: ['budgets'],
    async run(stage) {
      const { subagent, nativeApproval, unsupported = {} } = stage.fixture;
      const budget = new Budget(stage);
      const lookup = { calls: [call('lookup', 'a')] };
      await stage.restart([budget]);
      try {
        await refusesAfter(stage, budget, 'plain', []);
        await refusesAfter(stage, budget, 'plain', [lookup, lookup]);
        if (subagent) await refusesAfter(stage, budget, 'subagent', [{ calls: [subagent.call('Find a')] }, lookup]);
        if (!unsupported.approvals) await keepsDenial(stage, budget, 'plain', 'refund');
        if (nativeApproval) await keepsDenial(stage, budget, 'nativeApproval', 'wire');
      } finally {
        await stage.restart();
      }
    },
  },
  {
    name: 'estimates the model call that a stop cuts off, and no other',
    needs: ['budgets'],
    wire: true,
    async run(stage) {
      const user = randomUUID();
      const chat = stage.chat('plain', { user });
      stage.replies({ calls: [call('lookup', 'a')], usage }, { text: 'Once upon a time', end: 'hang' });
      const running = chat.say('Tell a story. '.repeat(3000));
      await until(() => chat.latest.text === 'Once upon a time', 'the text arrives');
      await chat.stop();
      await running;
      const { totalTokens, estimatedTokens, outputTokens } = await stage.usageOf(user);
      assertSame([totalTokens - estimatedTokens, outputTokens], [110, 14]);
      assert.ok(estimatedTokens > 10_500 && estimatedTokens < 12_000, `The estimate is ${estimatedTokens} tokens.`);
    },
  },
];
