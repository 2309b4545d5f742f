import type { Context, Message, ResumeEntry } from '@ag-ui/core';
import { answerForAgent } from '../../approvals/edits.js';
import type { AguiRun, AguiState } from '../../interfaces/run.js';
import type { AguiUser } from '../../interfaces/user.js';
import { deepFreeze } from '../../protocol/json.js';
import { placeResults } from '../../protocol/transcript.js';
import type { ModelHistory } from './model-history.js';
import type { PlannedRun } from './planned-run.js';
import { userText } from './run-input.js';

export type RunActions = Pick<AguiRun, 'emit' | 'ask' | 'callTool' | 'checkpoint'>;

/** What agents, tools and interceptors get of a run. */
export class RunHandle implements AguiRun {
  readonly user: AguiUser;
  readonly agent: string;
  readonly threadId: string;
  readonly runId: string;
  readonly attempt: number;
  readonly emit: AguiRun['emit'];
  readonly ask: AguiRun['ask'];
  readonly callTool: AguiRun['callTool'];
  readonly checkpoint: AguiRun['checkpoint'];
  declare private readonly history: ModelHistory;

  /** `results` grows as the run answers the calls that it has inherited. */
  constructor(
    planned: PlannedRun,
    history: ModelHistory,
    readonly state: AguiState,
    private readonly results: readonly Message[],
    actions: RunActions,
  ) {
    // Not enumerable, so that logging a run does not print the request with its token.
    Object.defineProperty(this, 'history', { value: history });
    const { agent, input } = planned.command;
    this.user = planned.scope.caller.user;
    this.agent = agent;
    this.threadId = input.threadId;
    this.runId = input.runId;
    this.attempt = planned.continued?.attempt ?? 1;
    this.emit = actions.emit;
    this.ask = actions.ask;
    this.callTool = actions.callTool;
    this.checkpoint = actions.checkpoint;
  }

  private get planned(): PlannedRun {
    return this.history.planned;
  }

  get text(): string {
    const { input, plan } = this.planned;
    const hasUser = (messages: Message[]): boolean => messages.some(({ role }) => role === 'user');
    if (hasUser(input.newMessages)) return userText(input.newMessages);
    return userText(plan.branch.findLast(({ messages }) => hasUser(messages))?.messages ?? []);
  }

  get messages(): Message[] {
    const { summary, segments, isCut, earlier } = this.history;
    const added = deepFreeze([
      ...this.planned.input.messages,
      ...this.results,
      ...earlier.flatMap((each) => each.messages),
    ]);
    const messages = segments.flatMap((segment) => segment.messages).concat(added);
    // The first run behind a cut can begin with results for the turn before it.
    const first = isCut ? messages.findIndex(({ role }) => role === 'user') : 0;
    return placeResults([...(summary ? [summary] : []), ...messages.slice(Math.max(0, first))]);
  }

  get newMessages(): Message[] {
    return this.planned.input.newMessages.map(deepFreeze);
  }

  get context(): Context[] {
    return this.planned.command.input.context;
  }

  get forwardedProps(): unknown {
    return this.planned.command.input.forwardedProps;
  }

  get resume(): ResumeEntry[] {
    const checkpoint = this.planned.continued?.checkpoint;
    // An earlier attempt may have acted on them, and this one cannot take up that work.
    if (checkpoint?.usedAnswers && !checkpoint.repeats) return [];
    return this.planned.plan.interrupts.resumed.flatMap((entry) => {
      if (entry.continuation.kind !== 'agent' || entry.agent !== this.agent) return [];
      return structuredClone({ ...answerForAgent(entry), interruptId: entry.continuation.sourceId });
    });
  }

  get signal(): AbortSignal {
    return this.planned.control.signal;
  }

  /** Frameworks store their run context, and this one must not go with it. */
  toJSON(): { threadId: string; runId: string } {
    return { threadId: this.threadId, runId: this.runId };
  }
}
