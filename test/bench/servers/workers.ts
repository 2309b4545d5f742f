import { setTimeout as sleep } from 'node:timers/promises';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { Body, Controller, Get, Injectable, Post } from '@nestjs/common';
import { AguiAgent, AguiTool, type AguiRun } from 'nestjs-agui';
import { AguiWorkers, AguiWorkersModule, OnAguiRunEnded } from 'nestjs-agui/workers';
import { z } from 'zod';
import { reply } from './script.js';
import { serve } from './serve.js';

const say = (what: string) => process.send!({ what, at: performance.timeOrigin + performance.now() });
const loop = monitorEventLoopDelay({ resolution: 20 });

@AguiAgent({ name: 'scripted' })
class ScriptedAgent {
  run(run: AguiRun) {
    return reply(run, run.text) as AsyncIterable<any>;
  }
}

/** Tells the harness that it has begun. If asked to, it then keeps its place. */
@AguiAgent({ name: 'marker' })
class MarkerAgent {
  async *run(run: AguiRun) {
    say('began');
    if (run.text === 'hold') await sleep(1_000_000, undefined, { signal: run.signal });
    yield 'Done.';
  }
}

/** Takes as many steps as the user asks for, with a pause in each tool. */
@AguiAgent({ name: 'durable', durable: true })
class DurableAgent {
  async *run(run: AguiRun) {
    const [steps, pauseMs] = run.text.split(' ').map(Number);
    for (let step = run.messages.filter(({ role }) => role === 'tool').length; step < steps; step++) {
      await run.callTool('take', { step, pauseMs });
      await run.checkpoint();
    }
    yield 'Done.';
  }

  @AguiTool({ description: 'Take a step', parameters: z.object({ step: z.number(), pauseMs: z.number() }) })
  async take({ step, pauseMs }: { step: number; pauseMs: number }) {
    if (pauseMs) await sleep(pauseMs, say('stepped'));
    return step;
  }
}

@Injectable()
class Endings {
  @OnAguiRunEnded()
  hear() {}
}

@Controller('bench')
class BenchController {
  constructor(private readonly workers: AguiWorkers) {}

  @Post('start')
  start(@Body() { user, agent, text, at }: any) {
    say('called');
    return this.workers.start({ user: { id: user } }, agent, text, { at });
  }

  @Post('schedule')
  schedule(@Body() { user, text }: any) {
    return this.workers.schedule({ user: { id: user } }, 'scripted', text, {
      cron: '0 7 29 2 *',
      timeZone: 'Asia/Tokyo',
    });
  }

  /** The longest time between two turns of a 20 ms timer, since the last call. */
  @Get('stall')
  stall() {
    const ms = loop.max / 1e6;
    loop.reset();
    loop.enable();
    return { ms };
  }
}

await serve({
  imports: [AguiWorkersModule.forRoot({ loadUser: (user) => user, work: !process.env.NO_WORK })],
  controllers: [BenchController],
  providers: [ScriptedAgent, MarkerAgent, DurableAgent, ...(process.env.HEARS ? [Endings] : [])],
});
