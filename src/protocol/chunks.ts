import { randomUUID } from 'node:crypto';
import {
  EventType,
  type AGUIEvent,
  type ReasoningMessageChunkEvent,
  type TextMessageChunkEvent,
  type ToolCallChunkEvent,
} from '@ag-ui/core';

type Chunk = TextMessageChunkEvent | ReasoningMessageChunkEvent | ToolCallChunkEvent;

const LONG_FORMS = {
  [EventType.TEXT_MESSAGE_CHUNK]: {
    key: 'messageId',
    start: EventType.TEXT_MESSAGE_START,
    content: EventType.TEXT_MESSAGE_CONTENT,
    end: EventType.TEXT_MESSAGE_END,
  },
  [EventType.REASONING_MESSAGE_CHUNK]: {
    key: 'messageId',
    start: EventType.REASONING_MESSAGE_START,
    content: EventType.REASONING_MESSAGE_CONTENT,
    end: EventType.REASONING_MESSAGE_END,
  },
  [EventType.TOOL_CALL_CHUNK]: {
    key: 'toolCallId',
    start: EventType.TOOL_CALL_START,
    content: EventType.TOOL_CALL_ARGS,
    end: EventType.TOOL_CALL_END,
  },
} as const;

/** Events after which a chunk without an id starts a new message. */
const BOUNDARIES = new Set<unknown>([
  EventType.TEXT_MESSAGE_START,
  EventType.REASONING_START,
  EventType.REASONING_MESSAGE_START,
  EventType.TOOL_CALL_START,
  EventType.TOOL_CALL_RESULT,
  EventType.SUBAGENT_FINISHED,
  EventType.SUBAGENT_ERROR,
]);

interface OpenChunk {
  type: Chunk['type'];
  id: string;
  owner: string | undefined;
}

/** Turns strings and chunk events into start, content and end events, so that later stages know one form. */
export class ChunkExpander {
  private open: OpenChunk[] = [];

  constructor(private readonly emit: (event: AGUIEvent) => void) {}

  push(output: AGUIEvent | string): void {
    if (typeof output === 'string') {
      if (output) this.expand({ type: EventType.TEXT_MESSAGE_CHUNK, delta: output });
      return;
    }
    // Agents in plain JavaScript can yield anything; the stream rules report it.
    const type = (output as AGUIEvent | undefined)?.type;
    if (type && Object.hasOwn(LONG_FORMS, type)) return this.expand(output as Chunk);
    if (this.open.length) {
      const owner = (output as Chunk | undefined)?.subagentRunId ?? undefined;
      if (type === EventType.RUN_FINISHED || type === EventType.RUN_ERROR) this.end(() => true);
      else if (BOUNDARIES.has(type)) this.end((chunk) => chunk.owner === owner);
    }
    this.emit(output);
  }

  /** Ends the open messages, so that what follows starts new ones. */
  endMessages(): void {
    this.end(({ type }) => type !== EventType.TOOL_CALL_CHUNK);
  }

  private expand(chunk: Chunk): void {
    const { key, start, content } = LONG_FORMS[chunk.type];
    const owner = chunk.subagentRunId ?? undefined;
    const given = (chunk.type === EventType.TOOL_CALL_CHUNK ? chunk.toolCallId : chunk.messageId) ?? undefined;
    let current = this.open.findLast(
      (open) => open.type === chunk.type && (given === undefined ? open.owner === owner : open.id === given),
    );
    if (!current) {
      // Calls stay open beside each other, because models interleave their arguments.
      const parallel = (open: OpenChunk): boolean => open.type === chunk.type && key === 'toolCallId';
      this.end((open) => open.owner === owner && !parallel(open));
      current = { type: chunk.type, id: given ?? randomUUID(), owner };
      this.open.push(current);
      const { delta: _delta, ...fields } = chunk;
      this.emit({ ...fields, type: start, [key]: current.id } as AGUIEvent);
    } else if (chunk.metadata) {
      return this.emit({
        type: content,
        [key]: current.id,
        delta: chunk.delta ?? '',
        metadata: chunk.metadata,
      } as never);
    }
    if (chunk.delta) this.emit({ type: content, [key]: current.id, delta: chunk.delta } as never);
  }

  private end(matches: (chunk: OpenChunk) => boolean): void {
    const ending = this.open.filter(matches);
    this.open = this.open.filter((chunk) => !matches(chunk));
    for (const { type, id } of ending) this.emit({ type: LONG_FORMS[type].end, [LONG_FORMS[type].key]: id } as never);
  }
}
