import type { Tool } from '@ag-ui/core';
import type { AdapterTool } from '../interfaces/adapter.js';
import type { AguiInterceptor } from '../interfaces/interceptor.js';
import type { AguiRun, ToolOutcome } from '../interfaces/run.js';
import type { AguiCaller } from '../interfaces/user.js';
import { safeError } from '../protocol/errors.js';
import { isRecord, jsonCopy, parseArguments } from '../protocol/json.js';
import { checkValue } from '../protocol/json-schema.js';
import { MISSING_RESULTS } from '../protocol/transcript.js';
import type { GivenAnswer } from '../sessions/stored.js';
import { Paused, type Pauses } from './pauses.js';
import { NO_PARAMETERS, type ServerTool } from './server-tool.js';
import { toolResultText } from './tool-result.js';

const DEFERRED: ToolOutcome = { status: 'deferred' };
const NOT_AN_OBJECT: ToolOutcome = { status: 'failed', content: 'Invalid arguments: expected a JSON object.' };

/** How a call got past the point where it could have paused. */
export interface Clearance {
  approved?: boolean;
  answers?: GivenAnswer[];
}

export interface ToolHost {
  run: AguiRun;
  caller: Required<AguiCaller>;
  pauses: Pauses;
  interceptors: AguiInterceptor[];
  logError(what: string, error: unknown): void;
}

/** Runs the calls of one run: validation, guards, approval, then the tool. */
export class ToolRunner {
  /** What is known of calls that have no result yet, so that a stop does not turn it into "unknown". */
  readonly unreported = new Map<string, string>();
  private readonly latest = new Map<string, Promise<ToolOutcome>>();
  private readonly withheld = new Set<string>();

  constructor(
    private readonly host: ToolHost,
    private readonly serverTools: Map<string, ServerTool>,
    private readonly frontendTools: Map<string, Tool>,
  ) {}

  forAdapter(): AdapterTool[] {
    const server = [...this.serverTools.values()].map(({ name, description, parameters }) => ({
      name,
      description,
      parameters,
      frontend: false,
    }));
    const frontend = [...this.frontendTools.values()].map(({ name, description, parameters }) => ({
      name,
      description,
      parameters: { ...NO_PARAMETERS, ...(isRecord(parameters) && parameters) },
      frontend: true,
    }));
    return [...server, ...frontend].map((tool) => ({
      ...tool,
      execute: (args, toolCallId) => this.execute(tool.name, args, toolCallId),
      withhold: () => void this.withheld.add(tool.name),
    }));
  }

  isFrontendTool(name: string): boolean {
    return this.frontendTools.has(name) && !this.withheld.has(name);
  }

  execute(name: string, args: unknown, toolCallId: string, clearance: Clearance = {}): Promise<ToolOutcome> {
    const run = (): Promise<ToolOutcome> => this.outcomeOf(name, args, toolCallId, clearance);
    // Calls that share an id take turns, so that the one which clients see is the one that can pause.
    const outcome = this.latest.get(toolCallId)?.then(run) ?? run();
    this.latest.set(toolCallId, outcome);
    return outcome;
  }

  async idle(): Promise<void> {
    await Promise.all(this.latest.values());
  }

  private async outcomeOf(
    name: string,
    given: unknown,
    toolCallId: string,
    clearance: Clearance,
  ): Promise<ToolOutcome> {
    const { pauses } = this.host;
    if (pauses.waitsFor(toolCallId)) return DEFERRED;
    const args = parseArguments(given);
    if (!args) return NOT_AN_OBJECT;
    // After a handoff, the name may be free again.
    this.withheld.delete(name);
    const tool = this.serverTools.get(name);
    if (!tool)
      return this.frontendTools.has(name) ? DEFERRED : { status: 'failed', content: `There is no tool ${name}.` };
    const outcome = await this.attempt(tool, args, toolCallId, clearance).catch((error: unknown): ToolOutcome =>
      error instanceof Paused ? DEFERRED : { status: 'failed', content: this.describeError(error, name) },
    );
    // A tool that swallowed the pause has still asked its question.
    const paused = outcome.status === 'deferred' || pauses.waitsFor(toolCallId);
    this.unreported.set(toolCallId, paused ? MISSING_RESULTS.notAnswered : outcome.content);
    return paused ? DEFERRED : outcome;
  }

  describeError(error: unknown, name = 'a tool of the framework'): string {
    const safe = safeError(error);
    if (!safe && !this.host.run.signal.aborted) this.host.logError(`The call to ${name} failed`, error);
    return `Error: ${safe?.message ?? 'the tool failed.'}`;
  }

  private async attempt(
    tool: ServerTool,
    args: object,
    toolCallId: string,
    { approved, answers }: Clearance,
  ): Promise<ToolOutcome> {
    const { run, caller, pauses } = this.host;
    const checked = await checkValue(tool.schema, jsonCopy(args));
    if (checked.problem !== undefined) return { status: 'failed', content: `Invalid arguments: ${checked.problem}` };
    await tool.guard?.(caller);

    const continuation = { kind: 'tool', toolName: tool.name, args: jsonCopy(args) } as const;
    if (!approved) {
      const need =
        typeof tool.needsApproval === 'function' ? await tool.needsApproval(checked.value, run) : tool.needsApproval;
      if (need) {
        pauses.approval(toolCallId, continuation, { ...(need !== true && need), parameters: tool.parameters });
        return DEFERRED;
      }
    }
    if (run.signal.aborted) return { status: 'failed', content: MISSING_RESULTS.notAnswered };

    const ask = approved ? refuseToAsk : pauses.asker(answers ?? [], continuation, toolCallId);
    const toolRun = Object.create(run, { ask: { value: ask } }) as AguiRun;
    const call = { toolCallId, toolName: tool.name, args: checked.value };
    let result: Promise<unknown> | undefined;
    // Kept, so that an interceptor which calls `next` again cannot run the tool again.
    const invoke = (): Promise<unknown> =>
      (result ??= tool.invoke(checked.value, toolRun, { toolCallId }, caller.request));
    const intercepted = this.host.interceptors.reduceRight(
      (next, interceptor) => () => interceptor.interceptTool?.(toolRun, call, next) ?? next(),
      invoke,
    );
    return { status: 'done', content: toolResultText(await intercepted()) };
  }
}

function refuseToAsk(): Promise<never> {
  return Promise.reject(
    new Error('An approved tool cannot ask a question, since the answer would run it a second time.'),
  );
}
