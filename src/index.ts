// For apps
export { aguiMigrations } from '../migrations/index.js';
export { AguiAgent, type AguiAgentMethods, type AguiAgentOptions } from './agents/agent.decorator.js';
export type {
  AguiHandler,
  AguiInterceptor,
  InputChanges,
  InterceptedCall,
  ValueSource,
} from './interfaces/interceptor.js';
export type { ModelCallInfo, ModelCallMeter, ModelCallRequest, OpenModelCall } from './interfaces/model-call.js';
export { redact } from './agents/redaction.js';
export type {
  AguiOutput,
  AguiQuestion,
  AguiRun,
  AguiState,
  AguiSummariser,
  ToolOutcome,
  UnknownOutcome,
} from './interfaces/run.js';
export { AguiModule, type AguiModuleAsyncOptions, type AguiModuleOptions } from './agui.module.js';
export type { AguiAuthoriser, AguiCaller, AguiUser, AguiUserLike } from './interfaces/user.js';
export type { AguiBlobStore } from './interfaces/blob-store.js';
export type { AguiAttachment, AguiFile } from './threads/attachments.service.js';
export { aguiConfig } from './config/agui.config.js';
export type { AguiOptionsFactory } from './config/module-definition.js';
export type { AguiOptions } from './config/options.js';
export { AguiException, AguiRunError } from './protocol/errors.js';
export { AguiFrame } from './protocol/frame.js';
export type { RedactionOptions } from './protocol/redactor.js';
export type * from './protocol/views.js';
export { AguiService, type AguiHealth } from './api/agui.service.js';
export { AguiInvokeError, type Invocation, type InvokeOptions } from './api/invocation.js';
export type { AguiTitleWriter, TitleRequest } from './interfaces/titles.js';
export type { RunOptions, StartOptions } from './runs/command/run-command.js';
export { aguiEntities } from './sessions/postgres/entities.js';
export { AguiTool, type AguiToolCall, type AguiToolOptions, type ApprovalNeed } from './tools/tool.decorator.js';

// For adapters. The rest is in nestjs-agui/adapter.
export type { AdapterContext, AguiAdapter, HistoryMessage } from './interfaces/adapter.js';
export { approvalDecision } from './adapter/approval-decision.js';
export { documentName } from './adapter/document-name.js';
export { adapterError } from './adapter/errors.js';
export { finishedEvent } from './adapter/events.js';
export { historyItems } from './adapter/history.js';
export { ModelStep, pushEvents } from './adapter/model-step.js';
export { toolsBeside } from './adapter/tools-beside.js';
export { importPeer } from './config/import-peer.js';
export { sourceUrl } from './protocol/attachments.js';
export { resultEvent } from './protocol/call-status.js';
export { parseArguments } from './protocol/json.js';

// For controllers that serve other protocols behind the same guard
export { AguiGuarded, Caller } from './auth/agui.guard.js';
export { JsonBody } from './http/json-body.js';
export { toEvents } from './http/events.js';
export { AguiReply, Reader } from './http/reply.interceptor.js';
export type { StreamReader } from './interfaces/stream-reader.js';
export { forOlderClients } from './api/agui.service.js';

// For other stores, which find the rest in nestjs-agui/store
export { inPieces } from './protocol/bytes.js';
export { SessionRepository } from './sessions/session.repository.js';
