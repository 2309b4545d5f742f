import type { RunAgentInput, Tool } from '@ag-ui/core';
import type { ServedAgent } from '../agents/agent.registry.js';
import type { AguiCaller } from '../interfaces/user.js';
import type { OnDisconnect } from '../config/options.js';
import { digest, isRecord } from '../protocol/json.js';
import { checkStateSize, EMPTY_STATE } from '../protocol/state-document.js';
import { isConversation } from '../protocol/transcript.js';
import type { StoredState, ThreadKey } from '../sessions/stored.js';

export interface RunOptions {
  onDisconnect?: OnDisconnect;
  /** `full`: the messages are the client's whole transcript, so one that names nothing stored is a new root. */
  transcript?: 'full';
}

/** A request for a run, authorised and validated. */
export interface RunRequest {
  caller: Required<AguiCaller>;
  key: ThreadKey;
  agent: ServedAgent;
  input: RunAgentInput;
  onDisconnect: OnDisconnect;
  full: boolean;
  /** Absent where the client asks for the stored state. */
  state?: StoredState;
  frontendTools: Map<string, Tool>;
  digest: string;
}

export function storedState(json: string): StoredState | undefined {
  return json === EMPTY_STATE ? undefined : { key: digest(json), json };
}

export function stateOf(value: unknown, limit: number): StoredState | undefined {
  if (value === undefined || value === null || (isRecord(value) && !Object.keys(value).length)) return undefined;
  const json = JSON.stringify(value);
  checkStateSize(json, limit);
  return storedState(json);
}

/** Covers only the end of the transcript, since a repeat may send all of it or just what is new. */
export function requestDigest(agent: string, input: RunAgentInput, state: StoredState | undefined): string {
  const last = input.messages.findLast(isConversation);
  const subject = input.resume?.length && last?.role !== 'user' ? undefined : last;
  return digest(
    JSON.stringify([agent, subject?.id, subject?.content, input.resume?.length ? input.resume : null, state?.key]),
  );
}
