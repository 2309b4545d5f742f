import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { AguiService } from 'nestjs-agui';
import { userMessage } from '../support/app.js';
import { approve } from '../support/bank.js';
import { framesOf, take } from '../support/sse.js';
import { askers, frameworks, type UpgradeApp } from './app.js';
import { alice, openTab } from './tab.js';

export const oddText =
  'nul \0, lone \ud83d and \udc00, whole 😀, ~ ~0 ~1 ~2 \\\0, written \\u0000 \\\\u0000 \\ud83d, \'single\' "double"\r\n';

export const files = [
  { type: 'image', source: { type: 'data', mimeType: 'image/png', value: btoa('\x89PNG\r\n\x1a\n\0\xff') } },
  { type: 'document', source: { type: 'data', mimeType: 'application/pdf', value: btoa('%PDF-1.4 invoice') } },
];

/** Each thread that waits for a person: what was said, the answer, and what that answer must execute. */
export const waiting = [
  { agent: 'bare', threadId: 'bare-approval', tool: 'refund' },
  { agent: 'bare', threadId: 'bare-question', tool: 'book' },
  ...Object.keys(frameworks).flatMap((name) => [
    { agent: name, threadId: `${name}-approval`, tool: 'refund' },
    { agent: name, threadId: `${name}-native`, tool: 'wire' },
    { agent: `${name}-team`, threadId: `${name}-nested`, tool: 'researcher' },
    { agent: name, threadId: `${name}-question`, tool: 'book' },
  ]),
  ...Object.keys(askers).map((name) => ({ agent: `${name}-asker`, threadId: `${name}-own-question`, tool: 'plan' })),
].map(({ agent, threadId, tool }) => ({
  agent,
  threadId,
  said: `Use ${tool} on ${threadId}.`,
  ...(threadId.endsWith('question')
    ? { answer: { day: 'Friday' }, executes: `${tool}:${threadId} Friday` }
    : { answer: { approved: true }, executes: `${tool.replace('researcher', 'wire')}:${threadId}` }),
}));

/** Holds every conversation of the fixtures. Two runs are still going when this returns. */
export async function converse(app: UpgradeApp) {
  const tab = (threadId: string, agent = 'bare', user = alice) => openTab(app, { threadId, agent }, user);
  const patch = (threadId: string, body: object) =>
    app.fetch(`/threads/${threadId}`, { user: alice, method: 'PATCH', body });

  for (const { agent, threadId, said } of waiting) {
    assert.equal((await tab(threadId, agent).say(said)).ended, 'interrupt', threadId);
  }

  for (const agent of Object.keys(frameworks)) {
    const done = tab(`${agent}-done`, agent);
    await done.say([{ type: 'text', text: 'See this.' }, files[0]]);
    await done.say(`Use lookup on ${agent}-done.`);
    const spent = tab(`${agent}-spent`, agent);
    await spent.answer(await spent.say(`Use wire on ${agent}-spent.`), { approved: true });
    const refused = tab(`${agent}-native-denied`, agent);
    await refused.answer(await refused.say(`Use wire on ${agent}-native-denied.`), { approved: false });
    await tab(`${agent}-broken`, agent).say(`Use lookup on ${agent}-broken.`);
    await tab(`${agent}-frontend`, agent).say(`Use highlight on ${agent}-frontend.`);
  }

  for (const agent of ['bare', 'langgraph']) {
    const branches = tab(`${agent}-branches`, agent);
    await branches.say('One.');
    await branches.say('Two.');
    branches.client.setMessages(branches.client.messages.slice(0, 3));
    await branches.run();
    const [first, reply, second] = branches.client.messages;
    branches.client.setMessages([first, reply, userMessage('Two, edited.', second.id)]);
    await branches.run();
  }

  for (const agent of ['bare', 'openai']) {
    const decisions = {
      approved: { approved: true },
      edited: { approved: true, editedArgs: { key: 'another-order' } },
      denied: { approved: false, reason: 'Too much.' },
    };
    for (const [name, decision] of Object.entries(decisions)) {
      const decided = tab(`${agent}-${name}`, agent);
      await decided.answer(await decided.say(`Use refund on ${agent}-${name}.`), decision);
    }
    const { interrupts } = await tab(`${agent}-expired`, agent).say(`Use refund on ${agent}-expired.`);
    // The stock client refuses to send a late answer.
    const resume = interrupts.map((interrupt) => approve(interrupt));
    await app.run(agent, { threadId: `${agent}-expired`, resume }, { user: alice });
    await tab(`${agent}-tool-failed`, agent).say(`Use crash on ${agent}-tool-failed.`);
  }

  const replaced = tab('replaced');
  await replaced.say('Use refund on replaced.');
  const messages = [userMessage('Never mind.', replaced.client.messages[0].id)];
  await openTab(app, { threadId: 'replaced', agent: 'bare', messages }).run();

  // Approvals that are still open, though the thread has had later runs.
  await tab('open-patched').say('Use refund on open-patched.');
  await patch('open-patched', { state: { note: 'by a PATCH' } });
  await tab('open-held').say('Use refund on open-held.');
  await app.run('bare', { threadId: 'open-held', messages: [userMessage('Hello?')] }, { user: alice });
  const [first] = (await tab('open-second').say('["first","open-second"]')).interrupts;
  await app.run('bare', { threadId: 'open-second', resume: [approve(first)] }, { user: alice });
  await tab('open-odd').say(JSON.stringify([oddText]));

  const cancelled = tab('cancelled');
  const [unwanted] = (await cancelled.say('Use refund on cancelled.')).interrupts;
  await cancelled.run({ resume: [{ interruptId: unwanted.id, status: 'cancelled' }] });

  const answered = tab('answered');
  await answered.answer(await answered.say('Use book on answered.'), { day: 'Monday' });
  await tab('agent-question').say('Ask me.');
  await tab('bare-frontend').say('Use highlight on bare-frontend.');
  await tab('failed').say('Fail.');
  await tab('attachments').say([{ type: 'text', text: 'See these.' }, ...files]);

  await tab('state').say('Note by the agent');
  await tab('patched').say('Note by the agent');
  await patch('patched', { state: { note: 'by a PATCH' } });
  await tab('archived').say('Old.');
  await patch('archived', { title: 'Renamed', archived: true });

  await tab('odd-text').say(`Note ${oddText}`);
  await tab('odd-text-langgraph', 'langgraph').say(oddText);
  const odd = tab('odd-reason');
  await odd.answer(await odd.say('Use refund on odd-reason.'), { approved: false, reason: oddText });

  // Another owner's thread of the same id, and usage whose owner is gone.
  await tab('state', 'openai', 'bob').say('I am Bob.');
  await tab('gone', 'openai', 'acme/carol').say('Forget me.');
  await app.nest.get(AguiService).erase({ tenant: 'acme', userId: 'carol' });

  const hang = async (threadId: string) => {
    const input = { threadId, runId: 'hanging', messages: [userMessage('Hang.')] };
    const stream = framesOf(await app.post('bare', input, { user: alice }));
    await take(stream, ({ type }) => type === 'TOOL_CALL_END');
    return stream;
  };
  const stopped = await hang('stopped');
  await app.fetch('/threads/stopped/runs/hanging/stop', { user: alice, method: 'POST' });
  await take(stopped);
  void take(await hang('lost'));
  const killed = tab('killed');
  void killed.answer(await killed.say('Use refund on killed.'), { approved: true });
  // Long enough for the journal to be written.
  await setTimeout(3000);
}
