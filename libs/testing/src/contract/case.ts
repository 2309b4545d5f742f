import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ModelRequest } from '../provider/index.js';
import type { Chat } from './chat.js';
import type { ContractExtra, ContractFeature } from './features.js';
import type { ScriptedCall } from './fixture.js';
import type { Stage } from './stage.js';

export interface ContractCase {
  name: string;
  needs?: (ContractFeature | ContractExtra)[];
  /** It depends on the wire format, so it runs on each of the fixture's. */
  wire?: boolean;
  run: (stage: Stage) => Promise<void>;
}

export const instructions = {
  main: 'You are the main agent. Marker M-7341.',
  specialist: 'You are the specialist. Marker S-2958.',
  researcher: 'You are the researcher. Marker R-6017.',
};

export const call = (name: string, key: unknown): ScriptedCall => ({ name, args: { key } });
export const approve = { approved: true };
export const png = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

/** The words that the model was shown, as `role: text`, without tool results. */
export const transcript = ({ messages }: ModelRequest): string[] =>
  messages.filter(({ role, text }) => role !== 'tool' && text).map(({ role, text }) => `${role}: ${text}`);

/** The one result of that tool in the request's current turn. Frameworks may wrap it in JSON. */
export function shownResult({ results }: ModelRequest, name: string): string {
  const shown = results.filter((result) => result.name === name);
  assert.equal(shown.length, 1, `The model should see one result of ${name}, but saw ${JSON.stringify(results)}`);
  return shown[0].text;
}

export async function assertUsable(stage: Stage, chat: Chat): Promise<void> {
  stage.replies('Back again.');
  const run = await chat.say('Go on');
  run.finished();
  assert.equal(run.text, 'Back again.');
}

export function required<T>(part: T | undefined, name: string): T {
  return part ?? assert.fail(`The fixture needs \`${name}\`, for a feature or an extra that it declares.`);
}

export async function until(condition: () => unknown, what: string): Promise<void> {
  const deadline = Date.now() + 30_000;
  while (!condition()) {
    assert.ok(Date.now() < deadline, `Gave up waiting until ${what}.`);
    await sleep(10);
  }
}
