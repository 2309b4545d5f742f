import { AguiAgent, type AguiRun } from 'nestjs-agui';
import { reply } from './script.js';
import { serve } from './serve.js';

@AguiAgent({ name: 'scripted', history: { maxTurns: 40 } })
class BudgetedAgent {
  run(run: AguiRun) {
    return reply(run, run.text) as AsyncIterable<any>;
  }
}

// No thread fits this cache, so every turn is a replica's first on its thread.
await serve({ providers: [BudgetedAgent] }, { limits: { cacheBytes: 1 } });
