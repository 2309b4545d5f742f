import { contentToText } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { EventEmitter, once } from 'node:events';
import { AguiAgent, AguiTool, type AguiRun } from 'nestjs-agui';
import { z } from 'zod';

@Injectable()
export class RefundTool {
  private readonly refundedThreads: string[] = [];

  @AguiTool({ description: 'Refund an order', parameters: z.object({ orderId: z.string() }), needsApproval: true })
  refund({ orderId }: { orderId: string }, run: AguiRun): string {
    this.refundedThreads.push(run.threadId);
    return `Refunded ${orderId}`;
  }

  refundsIn(threadId: string): number {
    return this.refundedThreads.filter((id) => id === threadId).length;
  }
}

/** A scripted agent for the tests of frontends. `title`, `refund`, `slow`, `state` and `fail` are its commands. */
@AguiAgent({ name: 'support', description: 'Helps with orders', tools: [RefundTool] })
export class SupportAgent {
  private readonly gates = new EventEmitter();

  /** Lets the thread's `slow` answer finish. */
  release(threadId: string): void {
    this.gates.emit(threadId);
  }

  async *run(run: AguiRun): AsyncGenerator<string> {
    const last = run.messages.at(-1);
    if (last?.role === 'tool') {
      yield `The tool said: ${contentToText(last.content)}`;
    } else if (run.text === 'title') {
      await run.callTool('set_title', { title: 'Orders' });
    } else if (run.text === 'refund') {
      await run.callTool('refund', { orderId: 'A-1' });
    } else if (run.text === 'slow') {
      const released = once(this.gates, run.threadId, { signal: run.signal }).catch(() => {});
      yield 'First half,';
      await released;
      yield ' second half.';
    } else if (run.text === 'state') {
      run.state.update({ cart: ['tea'] });
      yield 'The cart is filled.';
    } else if (run.text === 'fail') {
      throw new Error('The model is down');
    } else {
      const heard = run.messages.flatMap(({ role, content }) => (role === 'user' ? contentToText(content) : []));
      yield `Heard: ${heard.join(', ')}.`;
    }
  }
}

export const setTitleTool = {
  name: 'set_title',
  description: 'Set the title of the page',
  parameters: { type: 'object', properties: { title: { type: 'string' } } },
};
