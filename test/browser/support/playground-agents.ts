import { EventType as E } from '@ag-ui/core';
import { AguiAgent, AguiRunError, type AguiRun } from 'nestjs-agui';
import { z } from 'zod';
import { chatProviders, Gate } from '../../support/chat-agents.js';

const REPORT = `## Two ways to go

The **night train** is cheaper, and the flight is quicker.

| Route | Time | Price |
| --- | --- | --: |
| Night train | 11 h | €59 |
| Flight | 2 h | €140 |

\`\`\`ts
const trip = await book('train');

console.log(trip.seat);
\`\`\`

- Book a \`couchette\`
- See the [timetable](https://example.com/timetable)`;

/** One answer with every kind of event in it. It waits at the gate inside the inner subagent. */
@AguiAgent({ name: 'planner' })
class PlannerAgent {
  constructor(private readonly gate: Gate) {}

  async *run(run: AguiRun) {
    const [outer, inner, broken, plan, call] = ['outer', 'inner', 'broken', 'plan', 'call'].map((id) => id + run.runId);
    const plain = { messageId: plan, activityType: 'plan' };
    yield { type: E.REASONING_MESSAGE_CHUNK, messageId: 'thought', delta: 'Compare price with time.' };
    yield { type: E.STEP_STARTED, stepName: 'Research' };
    yield { type: E.ACTIVITY_SNAPSHOT, ...plain, content: { goal: 'Reach Vienna', progress: 'searching' } };
    yield { type: E.SUBAGENT_STARTED, subagentRunId: outer, name: 'routes', description: 'Finds connections' };
    yield {
      type: E.TOOL_CALL_CHUNK,
      subagentRunId: outer,
      toolCallId: call,
      toolCallName: 'search',
      delta: '{"to":"Vienna"}',
    };
    yield {
      type: E.TOOL_CALL_RESULT,
      subagentRunId: outer,
      messageId: 'found',
      toolCallId: call,
      content: '{"routes":2}',
    };
    yield { type: E.SUBAGENT_STARTED, subagentRunId: inner, parentSubagentRunId: outer, name: 'fares' };
    const passed = this.gate.pass(run);
    run.state.update({ destination: 'Vienna' });
    yield { type: E.TEXT_MESSAGE_CHUNK, subagentRunId: inner, messageId: 'fare', delta: 'Fares start at €59.' };
    await passed;
    yield { type: E.SUBAGENT_FINISHED, subagentRunId: inner };
    yield { type: E.SUBAGENT_FINISHED, subagentRunId: outer };
    yield { type: E.SUBAGENT_STARTED, subagentRunId: broken, name: 'weather' };
    yield { type: E.SUBAGENT_ERROR, subagentRunId: broken, message: 'No forecast that far ahead.' };
    yield { type: E.ACTIVITY_DELTA, ...plain, patch: [{ op: 'replace', path: '/progress', value: 'compared' }] };
    yield { type: E.STEP_FINISHED, stepName: 'Research' };
    yield { type: E.CUSTOM, name: 'map.focus', value: { zoom: 11 } };
    run.state.update({ cheapest: 59 });
    yield* REPORT.split(/(?<= )/);
    yield {
      type: E.RUN_FINISHED,
      threadId: run.threadId,
      runId: run.runId,
      usage: [{ model: 'planner-1', inputTokens: 120, outputTokens: 45 }],
    };
  }
}

/** Says what the request held besides its text. */
@AguiAgent({ name: 'mirror' })
class MirrorAgent {
  *run(run: AguiRun) {
    const { content } = run.messages.findLast(({ role }) => role === 'user');
    const media = Array.isArray(content)
      ? content.flatMap((part) => ('source' in part ? `${part.type} ${atob(part.source.value).length}` : []))
      : [];
    const seen = { text: run.text, state: run.state.get(), context: run.context, props: run.forwardedProps, media };
    yield `\`\`\`\n${JSON.stringify(seen)}\n\`\`\``;
  }
}

@AguiAgent({ name: 'survey' })
class SurveyAgent {
  async *run(run: AguiRun) {
    const answer = await run.ask({
      message: 'How would you like to travel?',
      expiresAt: new Date(Date.now() + 3_600_000),
      responseSchema: z.object({
        fullName: z.string().describe('As on your passport'),
        travellers: z.int().min(1).max(9).default(1),
        seat: z.enum(['window', 'aisle']),
        extras: z.array(z.enum(['meal', 'bicycle'])),
        flexible: z.boolean(),
        remark: z.string().nullable(),
        contact: z.object({ email: z.email() }).optional(),
        stops: z.array(z.string()).optional(),
      }),
    });
    yield `Answer: \`${JSON.stringify(answer ?? 'none')}\``;
  }
}

@AguiAgent({ name: 'broken' })
class BrokenAgent {
  *run() {
    yield 'Let me look.';
    throw new AguiRunError('model_unavailable', 'The model is not answering.');
  }
}

/** Puts the user's text into every place where the page shows something of an agent's. */
@AguiAgent({ name: 'parrot' })
class ParrotAgent {
  *run({ text, state }: AguiRun) {
    state.update({ [text]: text });
    yield { type: E.STEP_STARTED, stepName: text };
    yield { type: E.SUBAGENT_STARTED, subagentRunId: 'sub', name: text, description: text };
    yield { type: E.SUBAGENT_ERROR, subagentRunId: 'sub', message: text };
    yield { type: E.REASONING_MESSAGE_CHUNK, messageId: 'thought', delta: text };
    yield { type: E.ACTIVITY_SNAPSHOT, messageId: 'activity', activityType: text, content: { [text]: text } };
    yield { type: E.TOOL_CALL_CHUNK, toolCallId: 'call', toolCallName: text, delta: JSON.stringify({ text }) };
    yield { type: E.TOOL_CALL_RESULT, messageId: 'result', toolCallId: 'call', content: text };
    yield { type: E.CUSTOM, name: text, value: text };
    yield text;
    yield { type: E.RUN_ERROR, message: text, code: 'parroted' };
  }
}

@AguiAgent({ name: 'forgetful', history: { maxTurns: 2 } })
class ForgetfulAgent {
  *run(run: AguiRun) {
    yield `I remember ${run.messages.flatMap(({ role, content }) => (role === 'user' ? content : [])).join(' and ')}.`;
  }
}

export const playgroundProviders = [
  ...chatProviders,
  ForgetfulAgent,
  PlannerAgent,
  MirrorAgent,
  SurveyAgent,
  BrokenAgent,
  ParrotAgent,
];
