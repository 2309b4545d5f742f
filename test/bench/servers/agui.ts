import { Injectable } from '@nestjs/common';
import { AguiAgent, AguiTool, type AguiRun } from 'nestjs-agui';
import { AguiCopilotKitModule } from 'nestjs-agui/copilotkit';
import { z } from 'zod';
import { clockMs, reply } from './script.js';
import { serve } from './serve.js';

@AguiAgent({ name: 'scripted' })
class ScriptedAgent {
  run(run: AguiRun) {
    return reply(run, run.text) as AsyncIterable<any>;
  }
}

/** Each of its deltas is the time at which it was made. */
@AguiAgent({ name: 'clock' })
class ClockAgent {
  run(run: AguiRun) {
    return reply(run, run.text, () => `${clockMs()} `) as AsyncIterable<any>;
  }
}

@Injectable()
class OrderTools {
  @AguiTool({ description: 'Look up an order', parameters: z.object({ orderId: z.string() }) })
  lookup({ orderId }: { orderId: string }) {
    return { orderId, status: 'shipped' };
  }

  @AguiTool({ description: 'Refund an order', parameters: z.object({ orderId: z.string() }), needsApproval: true })
  refund({ orderId }: { orderId: string }) {
    return { orderId, status: 'refunded' };
  }
}

/** Calls the tool that the user names, if any, and then answers. */
@AguiAgent({ name: 'tools', tools: [OrderTools] })
class ToolAgent {
  async *run(run: AguiRun) {
    const calls = run.text !== 'none' && run.messages.at(-1)!.role === 'user';
    if (calls && (await run.callTool(run.text, { orderId: '1001' })).status === 'deferred') return;
    yield 'Done.';
  }
}

/** Makes as many small updates as the user asks for. */
@AguiAgent({ name: 'state' })
class StateAgent {
  async *run(run: AguiRun) {
    for (let step = 0; step < Number(run.text); step++) run.state.update({ progress: `${run.runId} ${step}` });
    yield 'Done.';
  }
}

const workers = process.env.WORKERS
  ? [
      (await import('nestjs-agui/workers')).AguiWorkersModule.forRoot({
        loadUser: (user) => user,
        work: process.env.WORKERS === 'work',
      }),
    ]
  : [];

await serve({
  imports: [AguiCopilotKitModule.forRoot(), ...workers],
  providers: [ScriptedAgent, ClockAgent, ToolAgent, OrderTools, StateAgent],
});
