import type { ContractFeature, ModelReply, ModelRequest } from 'nestjs-agui/testing';
import type { Conversation } from '../remote/support/conversation.js';

export interface Scene {
  chat: Conversation;
  /** Scripts the next model calls. A string is the model's last word. */
  replies(...replies: (ModelReply | string)[]): void;
  lastRequest(): ModelRequest;
}

export const count = (word: string) => ({ name: 'count_letters', args: { word } });
export const offered = (scene: Scene) => scene.lastRequest().tools.map(({ name }) => name);
export const shown = (scene: Scene) => JSON.stringify(scene.lastRequest().messages);

export async function sendAttachment(scene: Scene, type: 'image' | 'document', mimeType: string) {
  const source = { type: 'data' as const, mimeType, value: 'JVBERi0xLjQK' };
  scene.replies('Seen.');
  await scene.chat.say([
    { type: 'text', text: 'Look' },
    { type, source },
  ]);
  return `data:${mimeType};base64,${source.value}`;
}

const attachment = (type: 'image' | 'document', mimeType: string) => async (scene: Scene) => {
  const attachments = [{ kind: type, url: await sendAttachment(scene, type, mimeType) }];
  expect(scene.lastRequest().messages).toMatchObject([{ attachments }]);
};

/** What must hold where the table says yes. */
export const probes: Partial<Record<ContractFeature, (scene: Scene) => Promise<void>>> = {
  async reasoning({ chat, replies }) {
    replies({ reasoning: { text: 'Let me count.' }, calls: [count('tea')] }, 'Three.', 'Welcome.');
    await chat.say('Think');
    expect(chat.client.messages[1]).toMatchObject({ role: 'reasoning', content: 'Let me count.' });
    await chat.say('Thanks');
    expect(chat.text).toBe('Welcome.');
  },

  async signatures(scene) {
    scene.replies({ reasoning: { text: 'Hm.', signature: 'sig-1' }, calls: [count('tea')] }, 'Three.', 'Welcome.');
    await scene.chat.say('Think');
    await scene.chat.say('Thanks');
    expect(shown(scene)).toMatch(/sig-1.*Thanks/);
  },

  async streamedArguments({ chat, replies }) {
    replies({ calls: [count('a word that takes several deltas')] }, 'Many.');
    await chat.say('Count');
    expect(chat.of('TOOL_CALL_ARGS').length).toBeGreaterThan(1);
  },

  async parallelCalls({ chat, replies }) {
    replies({ calls: [count('tea'), count('coffee')] }, 'Both.');
    await chat.say('Count');
    const calls = chat.client.messages.flatMap((message) => (message.role === 'assistant' && message.toolCalls) || []);
    const resultOf = (id: string) => chat.of('TOOL_CALL_RESULT').find(({ toolCallId }) => toolCallId === id)?.content;
    expect(calls.map(({ id, function: call }) => [JSON.parse(call.arguments).word, resultOf(id)])).toEqual([
      ['tea', '3'],
      ['coffee', '6'],
    ]);
    expect(chat.client.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'tool', 'assistant']);
  },

  async usage({ chat, replies }) {
    replies({ calls: [count('tea')], usage: { input: 100, output: 20 } }, 'Three.');
    expect((await chat.say('Count')).usage ?? []).toMatchObject([{ inputTokens: 110, outputTokens: 25 }]);
  },

  images: attachment('image', 'image/png'),
  documents: attachment('document', 'application/pdf'),

  async serverTools(scene) {
    scene.replies({ calls: [{ name: 'update_agui_state', args: { updates: '{"words":["tea"]}' } }] }, 'Set.');
    await scene.chat.say('Set');
    expect(offered(scene)).toContain('update_agui_state');
    expect(scene.chat.text).toBe('Set.');
    expect((await scene.chat.stored()).state).toMatchObject({ words: ['tea'] });
  },

  async frontendTools(scene) {
    const { chat, replies } = scene;
    const tools = [{ name: 'locate', description: 'Locate the user', parameters: { type: 'object', properties: {} } }];
    replies({ calls: [{ name: 'locate' }] }, 'Nice town.');
    const { outcome } = await chat.say('Where am I?', { tools });
    expect(outcome.pendingToolCallIds ?? []).toHaveLength(1);
    chat.client.addMessage({ id: 'result', role: 'tool', toolCallId: outcome.pendingToolCallIds[0], content: 'Ghent' });
    await chat.run({ tools });
    expect(scene.lastRequest().results).toMatchObject([{ name: 'locate', text: 'Ghent' }]);
    expect(chat.text).toBe('Nice town.');
  },

  async approvals(scene) {
    const { chat, replies } = scene;
    replies({ calls: [{ name: 'bookHotel', args: { city: 'Ghent' } }] }, 'Booked.');
    expect((await chat.say('Book')).outcome).toMatchObject({ interrupts: [{ reason: 'tool_call' }] });
    expect(chat.results).toEqual([]);
    await chat.answer({ approved: true });
    expect(scene.lastRequest().results).toMatchObject([{ text: 'Booked a hotel in Ghent for alice.' }]);
    expect(chat.text).toBe('Booked.');
  },

  async nativeApprovals(scene) {
    const { chat, replies } = scene;
    const clear = { calls: [{ name: 'clear_trip' }] };
    replies(clear, 'Kept.', clear, 'Cleared.');
    chat.client.setState({ stops: ['Ghent'] });
    await chat.say('Clear');
    expect(offered(scene)).toContain('clear_trip');
    await chat.answer({ approved: false, reason: 'Not yet' });
    expect(shown(scene)).toContain('Not yet');
    expect((await chat.stored()).state).toEqual({ stops: ['Ghent'] });

    await chat.say('Clear now');
    await chat.answer({ approved: true });
    expect([chat.results, chat.text]).toEqual([['Removed 1 stops.'], 'Cleared.']);
    expect((await chat.stored()).state).toEqual({ stops: [] });
  },
};
