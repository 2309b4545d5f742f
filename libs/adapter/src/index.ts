// Every name here is described in docs/adapters/writing-an-adapter.md.

// The root exports these too.
export type { AdapterContext, AguiAdapter, HistoryMessage } from '../../../src/interfaces/adapter.js';
export { approvalDecision } from '../../../src/adapter/approval-decision.js';
export { documentName } from '../../../src/adapter/document-name.js';
export { adapterError } from '../../../src/adapter/errors.js';
export { historyItems } from '../../../src/adapter/history.js';
export { toolsBeside } from '../../../src/adapter/tools-beside.js';
export { sourceUrl } from '../../../src/protocol/attachments.js';
export { parseArguments } from '../../../src/protocol/json.js';

// Adapters of frameworks
export { digest, jsonCopy } from '../../../src/protocol/json.js';
export type { AdapterTool, CheckpointOptions, FrameworkCall, HistoryEntry } from '../../../src/interfaces/adapter.js';
export type { ThreadRecords } from '../../../src/interfaces/records.js';
export { AgentWriter, type ModelCallEnd } from '../../../src/adapter/agent-writer.js';
export type { ApprovalDecision } from '../../../src/adapter/approval-decision.js';
export { CheckpointQueue } from '../../../src/adapter/checkpoint-queue.js';
export { ToolFailure } from '../../../src/adapter/errors.js';
export { finishReason, isPausedTurn, limitPauses, replyError } from '../../../src/adapter/finish-reason.js';
export { FrameworkAdapter, frameworkCapabilities, type RunResult } from '../../../src/adapter/framework-adapter.js';
export {
  BROKEN_ARGUMENTS,
  convertMessage,
  resultsAfterCalls,
  unansweredInput,
  uniqueCallIds,
  usableArguments,
  usableParts,
  type MessageFormat,
  type PartKind,
} from '../../../src/adapter/history.js';
export {
  afterPause,
  answerTo,
  approvalInterrupt,
  claimAnswers,
  questionInterrupt,
} from '../../../src/adapter/pauses.js';
export {
  GEMINI_UNSIGNED,
  GeminiOutput,
  type GeminiGrounding,
  type GeminiPart,
} from '../../../src/adapter/gemini-output.js';
export { responsesCall, type ResponsesItem } from '../../../src/adapter/responses-call.js';
export { mediaPart } from '../../../src/adapter/media-part.js';
export { ModelMeter } from '../../../src/adapter/model-meter.js';
export type { ReplyWriter } from '../../../src/adapter/reply-writer.js';
export { runOptions, type PerRun } from '../../../src/adapter/run-options.js';
export { withMethod } from '../../../src/adapter/with-method.js';
export type { JsonSchema } from '../../../src/protocol/json-schema.js';
export { BLOCKED_INPUT, reviseInput, withdrawText } from '../../../src/protocol/revisions.js';
export { MISSING_RESULTS } from '../../../src/protocol/transcript.js';
export { isTextFile } from '../../../src/protocol/text-files.js';
export { declinedResult } from '../../../src/protocol/approval.js';

// Frameworks that read the AI SDK's message format
export { endingError, isSummary, LoopOutput } from '../../../src/adapter/loop-output.js';
export type { StopCondition } from '../../../src/adapter/step-limit.js';
export {
  mapTools,
  outputValue,
  readableOutput,
  withoutParts,
  type LoopMessage,
} from '../../../src/adapter/loop-messages.js';
export {
  PLACEHOLDER,
  ToolLoop,
  type LoopItem,
  type LoopReply,
  type PausedCall,
} from '../../../src/adapter/tool-loop.js';

// Adapters that relay another AG-UI stream
export { isRecord } from '../../../src/protocol/json.js';
export { parseBoundedJson } from '../../../src/protocol/json-limits.js';
export { StreamRules, type ClosingEvent } from '../../../src/protocol/stream-rules.js';
export { openCalls, placeResults } from '../../../src/protocol/transcript.js';
export { failedRun } from '../../../src/adapter/errors.js';
export { providerError } from '../../../src/adapter/provider-errors.js';
