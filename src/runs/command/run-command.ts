import type { RunAgentInput, Tool } from '@ag-ui/core';
import type { ServedAgent } from '../../agents/agent.registry.js';
import type { OnDisconnect } from '../../config/options.js';
import type { AguiCaller } from '../../interfaces/user.js';
import { digest } from '../../protocol/json.js';
import { fingerprint } from '../../protocol/long-text.js';
import { largeValues, withValue } from '../../protocol/message-values.js';
import { isConversation } from '../../protocol/transcript.js';
import type { MetadataChanges } from '../../protocol/views.js';
import type { StoredState, ThreadKey, ThreadOwner } from '../../sessions/stored.js';

export interface RunOptions {
  onDisconnect?: OnDisconnect;
  /** `full`: the messages are the client's whole transcript, so one that names nothing stored is a new root. */
  transcript?: 'full';
  /** Set on the thread as the app's, before the run begins. */
  metadata?: MetadataChanges;
}

export interface StartOptions extends Omit<RunOptions, 'onDisconnect'> {
  /** The run begins no earlier. As text, an ISO time with its zone. */
  at?: Date | string;
}

/** What to run, authorised and validated. It is plain JSON, and holds no credentials. */
export interface RunCommand {
  /** Names the thread and its owner. */
  key: ThreadKey;
  /** The id of the user who gives the answers in `input.resume`. */
  actor: string;
  agent: string;
  input: RunAgentInput;
  fullTranscript: boolean;
  /** `input.state`, serialised. Absent where the client asks for the stored state. */
  state?: StoredState;
  /** The app's changes to the thread's metadata. */
  metadata?: MetadataChanges;
  /** Equal for a request and its repeat. */
  requestDigest: string;
}

/** The live objects that a command runs with. */
export interface RunScope {
  caller: Required<AguiCaller>;
  agent: ServedAgent;
  frontendTools: Map<string, Tool>;
  /** The path of the module's routes, for links to attachments. */
  basePath: string;
  /** Present if a worker has taken the command from the queue. */
  queued?: { threadPk: string; uid: string; isWaiting(): Promise<boolean> };
}

/** Covers only the end of the transcript, since a repeat may send all of it or just what is new. */
export function requestDigest(agent: string, input: RunAgentInput, state: StoredState | undefined): string {
  const last = input.messages.findLast(isConversation);
  const whole = input.resume?.length && last?.role !== 'user' ? undefined : last;
  const subject =
    whole && largeValues(whole).reduce((rest, { index, text }) => withValue(rest, index, fingerprint(text)), whole);
  return digest(
    JSON.stringify([agent, subject?.id, subject?.content, input.resume?.length ? input.resume : null, state?.digest]),
  );
}

/** For a run that the server starts in the owner's name. */
export function commandAs({ tenant, userId }: ThreadOwner, agent: string, input: RunAgentInput): RunCommand {
  return {
    key: { tenant, userId, threadId: input.threadId },
    actor: userId,
    agent,
    input,
    fullTranscript: false,
    requestDigest: requestDigest(agent, input, undefined),
  };
}

/** Whether the command is the request that started this run, sent again. */
export function repeats(command: RunCommand, runId: string | undefined, runDigest: string): boolean {
  return command.input.runId === runId && command.requestDigest === runDigest;
}
