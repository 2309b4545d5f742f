import {
  contentHasMedia,
  contentToText,
  EventType,
  type AGUIEvent,
  type ContentPart,
  type Interrupt,
  type Message,
  type RunFinishedEvent,
  type StepFinishedEvent,
  type StepStartedEvent,
} from '@ag-ui/core';
import { isRecord } from './json.js';

// Clients before AG-UI 1.0 declare no version and throw on what they do not know. Hand-written requests often
// declare none either, so what those clients refuse is moved to a place that they accept, and not dropped.

type Fields = Record<string, unknown>;

/** Rewrites a request of a 0.0.x client in the 1.0 form. What it does not recognise is left for validation. */
export function upgradeLegacyInput(body: unknown): unknown {
  if (!isRecord(body)) return body;
  const messages = mapItems(body.messages, upgradeMessage);
  const resume = mapItems(body.resume, upgradeResumeEntry);
  if (messages === body.messages && resume === body.resume) return body;
  return { ...body, messages, resume };
}

/** Makes the translation for one stream. An event that needs no change is returned as the same object. */
export function legacyTranslator(): (event: AGUIEvent) => AGUIEvent {
  const nameStep = stepNamer();
  return (event) => {
    switch (event.type) {
      case EventType.RUN_FINISHED:
        return downgradeOutcome(event);
      case EventType.TOOL_CALL_RESULT:
        return downgradeResult(event);
      case EventType.MESSAGES_SNAPSHOT: {
        const messages = mapChanged(event.messages, downgradeMessage);
        return messages === event.messages ? event : { ...event, messages };
      }
      case EventType.STEP_STARTED:
      case EventType.STEP_FINISHED:
        return nameStep(event);
      case EventType.SUBAGENT_STARTED:
      case EventType.SUBAGENT_FINISHED:
      case EventType.SUBAGENT_ERROR: {
        const { type, ...value } = event;
        return { type: EventType.CUSTOM, name: type, value };
      }
      default:
        return event;
    }
  };
}

function upgradeMessage(message: Fields): Fields {
  const { content } = message;
  if (!Array.isArray(content) || !content.some(isBinaryPart)) return message;
  // Some clients send each attachment in both forms.
  const modern = new Set(content.map((part) => (isRecord(part) && isRecord(part.source) ? part.source.value : null)));
  const parts = content.flatMap((part: unknown) => {
    if (!isBinaryPart(part)) return [part];
    const upgraded = upgradeBinaryPart(part);
    return upgraded.source.value && modern.has(upgraded.source.value) ? [] : [upgraded];
  });
  return { ...message, content: parts };
}

function upgradeBinaryPart({ mimeType, data, url, id, filename }: Fields & { mimeType: string }) {
  return {
    type: /^(image|audio|video)\//.exec(mimeType.toLowerCase())?.[1] ?? 'document',
    source: { type: data ? 'data' : url ? 'url' : 'file', value: data || url || id, mimeType },
    ...(filename ? { metadata: { filename } } : {}),
  };
}

function upgradeResumeEntry(entry: Fields): Fields {
  const { payload, ...rest } = entry;
  return payload === null ? rest : entry;
}

function downgradeOutcome(event: RunFinishedEvent): AGUIEvent {
  const { outcome, usage } = event;
  if (outcome?.type === 'cancelled') {
    // Without its outcome a stopped run would read as a success.
    return { type: EventType.RUN_ERROR, code: 'cancelled', message: 'The run was stopped.', ...(usage && { usage }) };
  }
  if (outcome?.type === 'interrupt') {
    const interrupts = mapChanged(outcome.interrupts, hideExpiry);
    return interrupts === outcome.interrupts ? event : { ...event, outcome: { ...outcome, interrupts } };
  }
  if (!outcome?.pendingToolCallIds) return event;
  const { pendingToolCallIds } = outcome;
  return { ...event, outcome: { type: 'success' }, metadata: { ...event.metadata, pendingToolCallIds } };
}

/** An old client refuses even to cancel an expired interrupt, and could then never send again. */
function hideExpiry(interrupt: Interrupt): Interrupt {
  const { expiresAt, ...rest } = interrupt;
  return expiresAt ? { ...rest, metadata: { ...rest.metadata, expiresAt } } : interrupt;
}

function downgradeResult<T extends { content: string | ContentPart[] }>(result: T): T {
  const { content } = result;
  if (typeof content === 'string') return result;
  return { ...result, content: contentHasMedia(content) ? JSON.stringify(content) : contentToText(content) };
}

function downgradeMessage(message: Message): Message {
  if (message.role === 'tool') return downgradeResult(message);
  if (message.role !== 'user' || typeof message.content === 'string') return message;
  const content = mapChanged(message.content, downgradeFileHandle);
  return content === message.content ? message : { ...message, content };
}

function downgradeFileHandle(part: ContentPart): ContentPart {
  if (part.type === 'text' || part.source.type !== 'file') return part;
  const { value: id, mimeType = 'application/octet-stream' } = part.source;
  // The 1.0 types no longer describe this part.
  return { type: 'binary', id, mimeType } as unknown as ContentPart;
}

/** Old clients know a step by its name alone, so a name that another subagent has open gets a number. */
function stepNamer(): <T extends StepStartedEvent | StepFinishedEvent>(event: T) => T {
  const sentNames = new Map<string, string>();
  const open = new Set<string>();
  return (event) => {
    const key = JSON.stringify([event.subagentRunId, event.stepName]);
    let stepName = sentNames.get(key) ?? event.stepName;
    if (event.type === EventType.STEP_STARTED) {
      for (let n = 2; open.has(stepName); n++) stepName = `${event.stepName} (${n})`;
      sentNames.set(key, stepName);
      open.add(stepName);
    } else {
      sentNames.delete(key);
      open.delete(stepName);
    }
    return stepName === event.stepName ? event : { ...event, stepName };
  };
}

/** Like `map`, but returns the same array when no item changed. */
function mapChanged<T>(items: T[], change: (item: T) => T): T[] {
  const changed = items.map((item) => change(item));
  return changed.every((item, index) => item === items[index]) ? items : changed;
}

function mapItems(list: unknown, change: (item: Fields) => Fields): unknown {
  return Array.isArray(list) ? mapChanged<unknown>(list, (item) => (isRecord(item) ? change(item) : item)) : list;
}

function isBinaryPart(part: unknown): part is Fields & { mimeType: string } {
  return isRecord(part) && part.type === 'binary' && typeof part.mimeType === 'string';
}
