import type { Interrupt, ResumeEntry } from '@ag-ui/core';
import { createEvent, getFunctionCalls, getUserInputRequests, type Context, type Event } from '@google/adk';
import type { AguiRun } from '../../../src/index.js';
import {
  answerTo,
  approvalDecision,
  approvalInterrupt,
  MISSING_RESULTS,
  questionInterrupt,
  type JsonSchema,
} from '../../adapter/src/index.js';
import { isDefaultHint } from './internals.js';
import { asResponse, responsePart, resultsEvent, type ToolResponse } from './results.js';
import type { AdkItem, FunctionCall, Part } from './types.js';

/**
 * Every pause of a tool is an ADK confirmation request, the one pause that agents and workflows both respect.
 * Those that the adapter raises say in their payload what they really wait for.
 */
export type PausePayload =
  | { agui: 'deferred' }
  | { agui: 'result' }
  | { agui: 'subagent'; subagentRunId: string; item: AdkItem; earlier: Event[] };

const OWN_HINT = 'agui:pause';

export function pauseCall(toolContext: Context, payload: PausePayload): void {
  toolContext.requestConfirmation({ hint: OWN_HINT, payload });
}

interface Request {
  /** The event that asked, and its call to one of ADK's `adk_request_*` functions. */
  event: Event;
  request: FunctionCall & { id: string };
  message?: string;
  payload?: unknown;
}

export type Wait = Request &
  (
    | { agui: 'input'; call?: undefined; responseSchema?: JsonSchema }
    | (({ agui: 'approval' } | PausePayload) & { call: FunctionCall & { id: string } })
  );

export function waitsIn(events: Event[]): Wait[] {
  return events.flatMap((event) =>
    getUserInputRequests(event).map(
      ({ kind, interruptId: id, functionCallName: name, message, payload, responseSchema }): Wait => {
        const asked = { event, request: { id, name }, message, payload };
        if (kind === 'credential')
          throw new Error("ADK's credential requests are not supported: give the tool its credentials in create().");
        if (kind === 'input')
          return { ...asked, agui: 'input', responseSchema: responseSchema as JsonSchema | undefined };
        const call = getFunctionCalls(event).find((each) => each.id === id)?.args
          ?.originalFunctionCall as Request['request'];
        return {
          ...asked,
          call,
          ...(message === OWN_HINT ? (payload as PausePayload) : { agui: 'approval' }),
        };
      },
    ),
  );
}

export function interruptsOf(waits: Wait[], subagentRunId?: string): Interrupt[] {
  return waits.flatMap((wait): Interrupt[] => {
    const { request, message, payload } = wait;
    const shared = { id: request.id, subagentRunId, ...(payload !== undefined && { metadata: { payload } }) };
    switch (wait.agui) {
      case 'deferred':
        return [];
      case 'subagent':
        return interruptsOf(waitsIn(wait.item.events), wait.subagentRunId);
      case 'input':
        return [questionInterrupt(message, { ...shared, responseSchema: wait.responseSchema })];
      case 'result':
        return [questionInterrupt(undefined, { id: request.id, subagentRunId, toolCallId: wait.call.id })];
      case 'approval':
        // ADK binds a confirmation to the arguments that the model wrote, so it takes no edit.
        return [
          approvalInterrupt({
            ...shared,
            toolCallId: wait.call.id,
            message: isDefaultHint(message) ? undefined : message,
          }),
        ];
    }
  });
}

export interface Replies {
  /** Results that need no tool to run: refusals, and what a person answered in a tool's place. */
  results: Event[];
  /** The answers to ADK's requests. On seeing them it runs each confirmed call that has no result. */
  answers: Event;
  runsTools: boolean;
}

export function replyTo(waits: Wait[], run: AguiRun, hasResult: (callId: string) => boolean): Replies {
  const results: Event[] = [];
  const parts: Part[] = [];
  let runsTools = false;
  for (const wait of waits) {
    const answer = answerTo(run, wait.request.id);
    if (wait.agui === 'input') {
      parts.push(
        responsePart(wait.request, { result: answer?.status === 'resolved' ? (answer.payload ?? null) : null }),
      );
      continue;
    }
    let confirmed = false;
    if (!hasResult(wait.call.id)) {
      const result = resultWithoutRunning(wait, answer);
      if (result) results.push(resultsEvent(wait.event, [responsePart(wait.call, result)]));
      else confirmed = runsTools = true;
    }
    parts.push(responsePart(wait.request, { confirmed, payload: wait.payload }));
  }
  return { results, runsTools, answers: createEvent({ author: 'user', content: { role: 'user', parts } }) };
}

function resultWithoutRunning({ agui }: Wait, answer: ResumeEntry | undefined): ToolResponse | undefined {
  if (agui === 'subagent') return undefined;
  if (answer && agui === 'approval') {
    const decision = approvalDecision(answer);
    return decision.approved ? undefined : { error: decision.message };
  }
  return answer?.status === 'resolved' ? asResponse(answer.payload) : { error: MISSING_RESULTS.not_run };
}
