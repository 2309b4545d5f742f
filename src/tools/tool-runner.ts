import { isDeepStrictEqual } from 'node:util';
import type { Tool } from '@ag-ui/core';
import { checkedApprovers } from '../approvals/approvers.js';
import { checkEdit, validatedJson } from '../approvals/edits.js';
import { Paused, type InterruptCollector } from '../approvals/interrupt-collector.js';
import type { AdapterTool } from '../interfaces/adapter.js';
import type { AguiInterceptor } from '../interfaces/interceptor.js';
import type { AguiRun, ToolOutcome } from '../interfaces/run.js';
import type { AguiCaller } from '../interfaces/user.js';
import type { ResultStatus } from '../protocol/call-status.js';
import { safeError } from '../protocol/errors.js';
import { isRecord, jsonCopy, parseArguments } from '../protocol/json.js';
import { checkValue } from '../protocol/json-schema.js';
import { MISSING_RESULTS } from '../protocol/transcript.js';
import type { ResumeGrant } from '../sessions/durable.js';
import type { Edit, RaisedInterrupt } from '../sessions/stored-interrupt.js';
import type { CallLedger } from './call-ledger.js';
import { NO_PARAMETERS, type ServerTool } from './server-tool.js';
import { toolResultText } from './tool-result.js';
import type { ApprovalNeed } from './tool.decorator.js';

const DEFERRED: ToolOutcome = { status: 'deferred' };

type ApprovalTerms = Exclude<ApprovalNeed, boolean> & { approvers?: string[] };

export interface CallResult {
  status: ResultStatus;
  content: string;
}

export const NOT_RUN: CallResult = { status: 'not_run', content: MISSING_RESULTS.not_run };

const NO_WORKERS: CallResult = {
  status: 'not_run',
  content: "Not run: this call needs someone else's approval, which this server cannot ask for.",
};

export interface ToolHost {
  run: AguiRun;
  caller: Required<AguiCaller>;
  interrupts: InterruptCollector;
  interceptors: AguiInterceptor[];
  /** Present if the run is durable. */
  ledger?: CallLedger;
  hasWorkers: boolean;
  logError(what: string, error: unknown): void;
}

/** Runs the calls of one run: validation, guards, approval, then the tool. */
export class ToolRunner {
  /** What came of the calls whose result is not in the stream yet, so that a stop does not turn it into "unknown". */
  readonly unreported = new Map<string, CallResult>();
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

  /** Whether a call of this name comes here before anything runs. */
  isModuleTool(name: string): boolean {
    return (this.serverTools.has(name) || this.frontendTools.has(name)) && !this.withheld.has(name);
  }

  execute(name: string, args: unknown, toolCallId: string, grant: ResumeGrant = {}): Promise<ToolOutcome> {
    const run = (): Promise<ToolOutcome> => this.outcomeOf(name, args, toolCallId, grant);
    // Calls that share an id take turns, so that the one which clients see is the one that can pause.
    const outcome = this.latest.get(toolCallId)?.then(run) ?? run();
    this.latest.set(toolCallId, outcome);
    return outcome;
  }

  async idle(): Promise<void> {
    await Promise.all(this.latest.values());
  }

  /** Puts the user's own edit through the checks of a fresh call. Returns why it is refused, if it is. */
  async checkEdit(name: string, entry: RaisedInterrupt, edit: Edit): Promise<string | undefined> {
    const tool = this.serverTools.get(name);
    if (!tool) return `there is no tool ${name}`;
    const checked = await checkEdit(entry, edit, tool.schema);
    if (checked.problem !== undefined) return checked.problem;
    try {
      const need = await this.approvalNeed(tool, checked.value);
      if (need?.approvers) return "these arguments need someone else's approval";
      if (need?.editable === false) return 'these arguments need an approval of their own';
      return need && isOverdue(need) ? 'it is too late to approve these arguments' : undefined;
    } catch (error) {
      return this.describeError(error, name);
    }
  }

  describeError(error: unknown, name = 'a tool of the framework'): string {
    const safe = safeError(error);
    if (!safe && !this.host.run.signal.aborted) this.host.logError(`The call to ${name} failed`, error);
    return `Error: ${safe?.message ?? 'the tool failed.'}`;
  }

  private async outcomeOf(name: string, args: unknown, toolCallId: string, grant: ResumeGrant): Promise<ToolOutcome> {
    const { interrupts, ledger, run } = this.host;
    if (interrupts.waitsFor(toolCallId)) return DEFERRED;
    const result = await this.attempt(name, args, toolCallId, grant).catch((error: unknown): CallResult | undefined =>
      error instanceof Paused ? undefined : failed(this.describeError(error, name)),
    );
    // What a tool does about an abort says nothing of whether it took effect.
    if (ledger && !run.signal.aborted) ledger.end(toolCallId, interrupts.waitsFor(toolCallId) ? undefined : result);
    // A tool that swallowed the pause has still asked its question.
    if (interrupts.waitsFor(toolCallId)) this.unreported.set(toolCallId, NOT_RUN);
    if (interrupts.waitsFor(toolCallId) || !result) return DEFERRED;
    this.unreported.set(toolCallId, result);
    return { status: result.status === 'done' ? 'done' : 'failed', content: result.content };
  }

  private async approvalNeed({ needsApproval }: ServerTool, args: unknown): Promise<ApprovalTerms | undefined> {
    const need = typeof needsApproval === 'function' ? await needsApproval(args, this.host.run) : needsApproval;
    if (!need || need === true) return need ? {} : undefined;
    return { ...need, approvers: need.approvers === undefined ? undefined : checkedApprovers(need.approvers) };
  }

  /** The approval that a call still needs. An approver's edit needs a new one unless they could have approved it. */
  private async openNeed(tool: ServerTool, args: unknown, grant: ResumeGrant): Promise<ApprovalTerms | undefined> {
    const { approved, editedAs } = grant;
    if (approved && !editedAs) return undefined;
    const need = await this.approvalNeed(tool, args);
    if (!need || !editedAs) return need;
    const mayDecide = need.approvers?.some((role) => editedAs.includes(role)) ?? true;
    return mayDecide && need.editable !== false && !isOverdue(need) ? undefined : need;
  }

  /** Returns nothing if the call waits for the frontend or for an approval. */
  private async attempt(
    name: string,
    given: unknown,
    toolCallId: string,
    grant: ResumeGrant,
  ): Promise<CallResult | undefined> {
    const { run, caller, interrupts, ledger } = this.host;
    const { approved, approvedBy, answers } = grant;
    const args = parseArguments(given);
    if (!args) return failed('Invalid arguments: expected a JSON object.');
    // A call that reaches this runner shows that the agent now in charge has no tool of its own by this name.
    this.withheld.delete(name);
    const tool = this.serverTools.get(name);
    const recorded = { toolCallId, toolName: name, args, grant };
    const earlier = ledger?.replay(recorded, tool?.idempotent === true);
    if (earlier) return earlier;
    if (!tool) return this.frontendTools.has(name) ? undefined : failed(`There is no tool ${name}.`);
    const checked = await checkValue(tool.schema, jsonCopy(args));
    if (checked.problem !== undefined) return failed(`Invalid arguments: ${checked.problem}`);
    await tool.guard?.(caller);

    const continuation = { kind: 'tool', toolName: tool.name, args: jsonCopy(args) } as const;
    const need = await this.openNeed(tool, checked.value, grant);
    if (need?.approvers && !this.host.hasWorkers) {
      const fix = new Error('A tool with approvers needs AguiWorkersModule, from nestjs-agui/workers.');
      this.host.logError(`The call to ${name} did not run`, fix);
      return NO_WORKERS;
    }
    if (need) {
      const validated = validatedJson(checked.value, continuation.args);
      const validatedArgs = isDeepStrictEqual(validated, continuation.args) ? undefined : validated;
      const held = { ...continuation, validatedArgs, approvers: need.approvers };
      if (need.editable === false) interrupts.approval(toolCallId, { ...held, editable: false }, need);
      else interrupts.approval(toolCallId, held, { ...need, parameters: tool.parameters });
      return undefined;
    }
    const state = ledger && !run.signal.aborted ? await ledger.start(recorded) : run.state;
    if (run.signal.aborted) return NOT_RUN;

    const ask = approved ? refuseToAsk : interrupts.asker(answers ?? [], continuation, toolCallId);
    const toolRun = Object.create(run, {
      ask: { value: ask },
      state: { value: state },
      checkpoint: { value: noCheckpoint },
    }) as AguiRun;
    const call = { toolCallId, toolName: tool.name, args: checked.value };
    let result: Promise<unknown> | undefined;
    // Kept, so that an interceptor which calls `next` again cannot run the tool again.
    const invoke = (): Promise<unknown> =>
      (result ??= tool.invoke(
        checked.value,
        toolRun,
        { toolCallId, ...(approvedBy !== undefined && { approvedBy }) },
        caller.request,
      ));
    const intercepted = this.host.interceptors.reduceRight(
      (next, interceptor) => () => interceptor.interceptTool?.(toolRun, call, next) ?? next(),
      invoke,
    );
    return { status: 'done', content: toolResultText(await intercepted()) };
  }
}

function isOverdue({ expiresAt }: ApprovalTerms): boolean {
  return expiresAt ? expiresAt <= new Date() : false;
}

function failed(content: string): CallResult {
  return { status: 'failed', content };
}

/** A tool is one step, which is repeated whole or not at all. */
export function noCheckpoint(): Promise<void> {
  return Promise.resolve();
}

function refuseToAsk(): Promise<never> {
  return Promise.reject(
    new Error('An approved tool cannot ask a question, since the answer would run it a second time.'),
  );
}
