import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { AguiAgent, type AguiRun } from 'nestjs-agui';
import { reply } from './script.js';
import { serve } from './serve.js';

const MB = 2 ** 20;

@AguiAgent({ name: 'scripted' })
class ScriptedAgent {
  run(run: AguiRun) {
    return reply(run, run.text) as AsyncIterable<any>;
  }
}

@AguiAgent({ name: 'result' })
class LargeResultAgent {
  async *run(): AsyncIterable<any> {
    yield { type: 'TOOL_CALL_CHUNK', toolCallId: 'c', toolCallName: 'read', delta: '{}' };
    yield { type: 'TOOL_CALL_RESULT', toolCallId: 'c', messageId: 'm', content: 'a line\n'.repeat((9 * MB) / 7) };
  }
}

@AguiAgent({ name: 'endless' })
class EndlessAgent {
  async *run() {
    for (;;) yield 'word '.repeat(4000);
  }
}

/** Rewrites a state of 4 MB as often as the user asks. Told to hang, it then never ends. */
@AguiAgent({ name: 'rewrites' })
class RewritingAgent {
  async *run(run: AguiRun): AsyncIterable<any> {
    const text = randomBytes(2e6).toString('hex');
    for (let rewrite = 0; rewrite < parseInt(run.text); rewrite++) {
      yield { type: 'STATE_SNAPSHOT', snapshot: { rewrite, text } };
      await sleep(1);
    }
    if (run.text.includes('hang')) await sleep(3_600_000, undefined, { signal: run.signal });
  }
}

await serve({ providers: [ScriptedAgent, LargeResultAgent, EndlessAgent, RewritingAgent] });
