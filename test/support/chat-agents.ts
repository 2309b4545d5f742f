import { EventType } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { AguiAgent, AguiTool, type AguiRun } from 'nestjs-agui';
import { z } from 'zod';

// Agents without a framework, for the tests of the browser client and the playground.

/** Holds an agent mid-answer until the test lets it go. */
@Injectable()
export class Gate {
  private waiting: (() => void)[] = [];
  runs: AguiRun[] = [];

  pass(run: AguiRun) {
    this.runs.push(run);
    return new Promise<void>((resolve) => {
      this.waiting.push(resolve);
      run.signal.addEventListener('abort', () => resolve());
    });
  }

  open() {
    for (const resolve of this.waiting.splice(0)) resolve();
  }
}

@AguiAgent({ name: 'echo', description: 'Repeats what it was sent.' })
export class EchoAgent {
  *run(run: AguiRun) {
    const questions = run.messages.filter(({ role }) => role === 'user');
    yield `Turn ${questions.length}: ${run.text}`;
  }
}

@AguiAgent({ name: 'slow' })
export class SlowAgent {
  constructor(private readonly gate: Gate) {}

  async *run(run: AguiRun) {
    yield { type: EventType.REASONING_MESSAGE_CHUNK, messageId: `thought-${run.runId}`, delta: 'Take it slowly.' };
    const passed = this.gate.pass(run);
    yield 'First half. ';
    await passed;
    yield 'Second half.';
  }
}

@Injectable()
export class Till {
  refunds: unknown[] = [];

  @AguiTool({
    description: 'Refund an order',
    parameters: z.object({ orderId: z.string().regex(/^A-\d+$/), amount: z.number() }),
    needsApproval: true,
  })
  refund(args: { orderId: string; amount: number }) {
    this.refunds.push(args);
    return `Refunded ${args.amount} for ${args.orderId}`;
  }
}

/** Takes a JSON list of `[tool, arguments]`, makes those calls, and then repeats their results. */
@AguiAgent({ name: 'caller', tools: [Till] })
export class CallerAgent {
  async *run(run: AguiRun) {
    const turn = run.messages.slice(run.messages.findLastIndex(({ role }) => role === 'user'));
    const results = turn.flatMap((message) => (message.role === 'tool' ? [message.content] : []));
    if (results.length > 0) yield `Results: ${results.join(' | ')}`;
    else if (!run.text.startsWith('[')) yield 'Nothing to call.';
    else await Promise.all(JSON.parse(run.text).map(([name, args]) => run.callTool(name, args)));
  }
}

export const REFUND = JSON.stringify([['refund', { orderId: 'A-1', amount: 40 }]]);

export const chatProviders = [Gate, Till, EchoAgent, SlowAgent, CallerAgent];
