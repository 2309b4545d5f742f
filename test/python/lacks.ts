import type { ContractFeature } from 'nestjs-agui/testing';
import { count, offered, sendAttachment, shown, type Scene } from './probes.js';

type Check = (scene: Scene, example: string) => Promise<void>;

const frontendTool = { name: 'locate', description: 'Locate', parameters: { type: 'object', properties: {} } };

const neverOffers = (tool: string) => async (scene: Scene) => {
  scene.replies('Hello.');
  await scene.chat.say('Hi', { tools: [frontendTool] });
  expect(scene.chat.text).toBe('Hello.');
  expect(offered(scene)).toContain('count_letters');
  expect(offered(scene)).not.toContain(tool);
};

async function attachmentKinds(scene: Scene, type: 'image' | 'document', mimeType: string) {
  await sendAttachment(scene, type, mimeType);
  expect(scene.chat.text).toBe('Seen.');
  expect(shown(scene)).toContain('Look');
  return scene.lastRequest().messages.flatMap(({ attachments = [] }) => attachments.map(({ kind }) => kind));
}

/** Where the table says no, the feature's first turn must still work, and exactly that feature must be missing. */
export const lacks: Partial<Record<ContractFeature, Check>> = {
  async reasoning({ chat, replies }) {
    replies({ reasoning: { text: 'Let me count.' }, calls: [count('tea')] }, 'Three.');
    await chat.say('Think');
    expect([chat.results, chat.text]).toEqual([['3'], 'Three.']);
    expect(JSON.stringify(chat.events)).not.toContain('Let me');
    expect(chat.of('REASONING_MESSAGE_START')).toEqual([]);
  },

  async signatures(scene) {
    scene.replies({ reasoning: { text: 'Hm.', signature: 'sig-1' }, calls: [count('tea')] }, 'Three.', 'Welcome.');
    await scene.chat.say('Think');
    expect(scene.chat.text).toBe('Three.');
    // The provider may refuse this turn for the missing signature, so only its request is checked.
    await scene.chat.say('Thanks');
    expect(shown(scene)).toMatch(/Three\..*Thanks/);
    expect(shown(scene)).not.toContain('sig-1');
  },

  async streamedArguments({ chat, replies }) {
    const call = count('a word that takes several deltas');
    replies({ calls: [call] }, 'Many.');
    await chat.say('Count');
    expect(chat.of('TOOL_CALL_ARGS').map(({ delta }) => JSON.parse(delta))).toEqual([call.args]);
  },

  async usage({ chat, replies }) {
    replies({ calls: [count('tea')], usage: { input: 100, output: 20 } }, 'Three.');
    const { outcome, usage = [] } = await chat.say('Count');
    expect([outcome, chat.text, usage]).toEqual([{ type: 'success' }, 'Three.', []]);
  },

  async images(scene) {
    expect(await attachmentKinds(scene, 'image', 'image/png')).toEqual([]);
  },

  async documents(scene, example) {
    expect(await attachmentKinds(scene, 'document', 'application/pdf')).toEqual(example === 'crewai' ? ['image'] : []);
  },

  serverTools: neverOffers('update_agui_state'),
  frontendTools: neverOffers(frontendTool.name),
  approvals: neverOffers('bookHotel'),
  nativeApprovals: neverOffers('clear_trip'),
};
