import { EventType, type AGUIEvent } from '@ag-ui/core';
import { AguiAgent, AguiRunError, type AguiRun } from 'nestjs-agui';
import { OrderTools } from './order.tools.js';

/** Needs no framework and no model. The module opens and closes what the events leave open, and keeps ids unique. */
@AguiAgent({ name: 'tour', description: 'Shows every kind of event', tools: [OrderTools] })
export class TourAgent {
  async *run(run: AguiRun): AsyncIterable<AGUIEvent | string> {
    yield* step('think', think());
    yield* step('plan', plan());
    await run.callTool('list_orders');
    run.state.update({ tour: 'started' });
    yield* step('delegate', delegate());
    run.state.update({ tour: 'finished' });
    yield { type: EventType.CUSTOM, name: 'confetti', value: { pieces: 100 } };
    yield { type: EventType.RAW, source: 'tour', event: { note: 'Sent only where the app allows raw events.' } };
    if (/fail/i.test(run.text)) throw new AguiRunError('tour_failed', 'The tour failed, as you asked.');
    yield 'That was **the tour**. ';
    yield 'Write "fail" to see a run end with an error, or reload to get the thread as snapshots.';
    yield* enclosures();
  }
}

function step(stepName: string, events: AGUIEvent[]): AGUIEvent[] {
  return [{ type: EventType.STEP_STARTED, stepName }, ...events, { type: EventType.STEP_FINISHED, stepName }];
}

function think(): AGUIEvent[] {
  const messageId = 'thought';
  return [
    { type: EventType.REASONING_START, messageId },
    { type: EventType.REASONING_MESSAGE_CONTENT, messageId, delta: 'One of each kind should do.' },
    { type: EventType.REASONING_MESSAGE_END, messageId },
    { type: EventType.REASONING_ENCRYPTED_VALUE, subtype: 'message', entityId: messageId, encryptedValue: 'b3BhcXVl' },
    { type: EventType.REASONING_END, messageId },
  ];
}

function plan(): AGUIEvent[] {
  const activity = { messageId: 'plan', activityType: 'plan' };
  return [
    { type: EventType.ACTIVITY_SNAPSHOT, ...activity, content: { steps: ['List the orders', 'Delegate'], done: 0 } },
    { type: EventType.ACTIVITY_DELTA, ...activity, patch: [{ op: 'replace', path: '/done', value: 2 }] },
  ];
}

function delegate(): AGUIEvent[] {
  return [
    { type: EventType.SUBAGENT_STARTED, subagentRunId: 'warehouse', name: 'warehouse' },
    { type: EventType.TEXT_MESSAGE_CONTENT, subagentRunId: 'warehouse', messageId: 'stock', delta: 'All in stock.' },
    { type: EventType.TEXT_MESSAGE_END, messageId: 'stock' },
    { type: EventType.SUBAGENT_FINISHED, subagentRunId: 'warehouse' },
    { type: EventType.SUBAGENT_STARTED, subagentRunId: 'courier', name: 'courier' },
    { type: EventType.SUBAGENT_ERROR, subagentRunId: 'courier', message: 'The courier did not answer.' },
  ];
}

/** The two activities in which adapters send a model's sources and the files that it makes. */
function enclosures(): AGUIEvent[] {
  const type = EventType.ACTIVITY_SNAPSHOT;
  const citations = [{ url: 'https://docs.ag-ui.com/concepts/events', title: 'AG-UI events' }];
  const source = { type: 'data', mimeType: 'text/csv', value: btoa('order,total\n1001,189\n') };
  const part = { type: 'document', source, metadata: { filename: 'orders.csv' } };
  return [
    { type, messageId: 'sources', activityType: 'citations', content: { citations } },
    { type, messageId: 'report', activityType: 'file', content: { part } },
  ];
}
