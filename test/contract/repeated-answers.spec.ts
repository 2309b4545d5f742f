import { EventType } from '@ag-ui/core';
import { node, RequestInput, Workflow } from '@google/adk';
import { interrupt, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { GoogleAdkAdapter } from 'nestjs-agui/google-adk';
import { LangGraphAdapter } from 'nestjs-agui/langgraph';
import './fixtures/google-adk.js';
import { workbench } from './fixtures/workbench.js';

type Work = () => undefined;

const graph = (pay: Work, notify: Work) =>
  new StateGraph(MessagesAnnotation)
    .addNode('ask', () => void interrupt('Pay?'))
    .addSequence({ pay, notify })
    .addEdge(START, 'ask')
    .addEdge('ask', 'pay')
    .compile();

const workflow = (pay: Work, notify: Work) => {
  const ask = node(() => new RequestInput({ message: 'Pay?' }), { name: 'ask' });
  const steps = [ask, node(pay, { name: 'pay' }), node(notify, { name: 'notify' })];
  return new Workflow({ name: 'flow', edges: [['START', ...steps]] as never });
};

describe.each([
  ['a LangGraph node', LangGraphAdapter, graph],
  ['an ADK RequestInput', GoogleAdkAdapter, workflow],
])('the answer to %s', (_name, Adapter, build) => {
  const bench = workbench(Adapter);

  test('does not run the work behind it again when it is repeated after a failure, and the thread goes on', async () => {
    let paid = 0;
    let down = true;
    const notify = () => {
      if (down) throw new Error('The mail server is down.');
      return undefined;
    };
    const pay = () => {
      paid++;
      return undefined;
    };
    const chat = bench.chat(build(pay, notify));
    const { interrupts } = await chat.say('Pay');
    expect((await chat.answer(interrupts, 'yes')).events.at(-1)?.type).toBe(EventType.RUN_ERROR);
    down = false;
    const repeated = await chat.answer(interrupts, 'yes');
    expect([paid, repeated.events.at(-1)]).toMatchObject([1, { code: 'answer_used' }]);

    const resume = [{ interruptId: interrupts[0].id, status: 'resolved' as const, payload: 'yes' }];
    const askedAgain = await chat.say('Pay once more', { resume });
    expect(paid).toBe(1);
    (await chat.answer(askedAgain.interrupts, 'yes')).finished();
    expect(paid).toBe(2);
  });
});
