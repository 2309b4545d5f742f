import { redact } from 'nestjs-agui';
import { of } from 'rxjs';
import { startApp, type TestApp } from '../support/app.js';
import { approve, bank, BankTools, teller } from '../support/bank.js';
import { conversation, interruptsOf, pay, type Conversation } from '../support/conversation.js';
import { crashes, CrashingRepository } from '../support/crashing-store.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { textOf, until } from '../support/sse.js';

const CARD = '4111111111111111';
const agent = scriptedAgent({ tools: [BankTools] });
/** Answers in the agent's place when the request says so. */
const closingHours = {
  intercept: async (run, next) =>
    run.forwardedProps?.closed ? of({ type: 'TEXT_MESSAGE_CHUNK', messageId: 'm', delta: 'Closed' }) : next.handle(),
};
const closed = { forwardedProps: { closed: true } };
let app: TestApp;
let chat: Conversation;
let interrupt;
beforeAll(async () => {
  const interceptors = [redact({ patterns: [/\d{16}/], maxLength: 16 }), closingHours];
  const options = { interceptors, repository: CrashingRepository, timing: { leaseMs: 1000 } };
  app = await startApp({ providers: [agent.provider], options });
  agent.script = teller;
});
afterAll(() => app.close());
beforeEach(async () => {
  chat = conversation(app);
  bank.reset();
  [interrupt] = interruptsOf(await chat.say(pay(50)));
});

describe("an interceptor that answers in the agent's place", () => {
  test('leaves an open approval open, so that it can still run', async () => {
    const events = await chat.say('hello', 'v', closed);
    expect([textOf(events), interruptsOf(events)]).toEqual(['Closed', [interrupt]]);
    await chat.send({ resume: [approve(interrupt)] });
    expect(bank.paid).toMatchObject([{ amount: 50 }]);
  });

  test.each([true, false])('reports a call with approved: %s as not run', async (approved) => {
    await chat.send({ resume: [approve(interrupt, { approved })], ...closed });
    expect([(await chat.read()).calls[0].status, bank.paid]).toEqual(['not_run', []]);
  });
});

test('the reason for a denial stays redacted when its run has crashed', async () => {
  const resume = [approve(interrupt, { approved: false, reason: `Use ${CARD}` })];
  crashes.set(chat.threadId, 'before');
  await chat.post({ resume });
  await until(async () => !(await chat.read()).activeRunId);
  const [events, thread] = [await chat.send({ resume }), await chat.read()];
  expect(JSON.stringify([events, thread])).not.toContain(CARD);
  expect(thread.calls).toMatchObject([{ status: 'not_run', decision: { reason: 'Use [redacted]' } }]);
});
