import type { IncomingHttpHeaders } from 'node:http';

export interface ModelAttachment {
  kind: 'image' | 'document' | 'audio' | 'video';
  /** Inline data is shown as a data URL. */
  url: string;
}

export interface ModelCall {
  id: string;
  name: string;
  /** JSON text. */
  arguments: string;
}

export type ModelMessage =
  | { role: 'user'; text: string; attachments: ModelAttachment[] }
  | { role: 'assistant'; text: string; calls: ModelCall[]; signatures: string[] }
  | { role: 'tool'; text: string; callId: string };

export interface ModelTool {
  name: string;
  description?: string;
  parameters?: unknown;
}

/** What a client asked for, whatever the wire format. */
export interface ModelPrompt {
  model: string;
  stream: boolean;
  /** All system and developer text. */
  instructions: string;
  messages: ModelMessage[];
  tools: ModelTool[];
}

export interface ModelRequest extends ModelPrompt {
  format: string;
  headers: IncomingHttpHeaders;
  body: unknown;
  /** The text of the newest user message. */
  text: string;
  /** The tool results after the newest user message. */
  results: { name: string; callId: string; text: string }[];
  /** Why the provider answered 400, if it did. */
  refusal?: string;
  /** The client closed the connection before the reply ended. */
  aborted: boolean;
}

export interface ModelUsage {
  /** Includes `cached`. */
  input: number;
  /** Includes `reasoning`. */
  output: number;
  cached?: number;
  reasoning?: number;
}

export interface ModelReply {
  reasoning?: { text: string; signature?: string };
  /** A string is streamed word by word; an array gives the exact deltas. */
  text?: string | string[];
  /** The arguments of several calls are interleaved. A string in `args` is sent as it is, valid or not. */
  calls?: { name: string; args?: unknown; id?: string }[];
  /** 10 tokens in and 5 out by default. */
  usage?: ModelUsage;
  /** The pause before each frame. */
  delayMs?: number;
  /** After the content, `hang` keeps the connection open for ever and `cut` drops it. */
  end?: 'hang' | 'cut';
  /** An HTTP error instead of a reply. Clients retry most statuses but 400. */
  error?: { status: number; message: string };
}

export type ModelScript = (request: ModelRequest) => ModelReply | string | Promise<ModelReply | string>;

/** A reply with its ids and deltas decided. */
export interface PlannedReply {
  id: string;
  model: string;
  reasoning?: { deltas: string[]; signature?: string };
  text: string[];
  calls: (ModelCall & { deltas: string[] })[];
  usage: Required<ModelUsage>;
}

export interface WireFormat {
  readonly name: string;
  /** Whether it can carry reasoning signatures. If so, a call must come back with the one it was sent with. */
  readonly signatures: boolean;
  matches(url: URL): boolean;
  /** An error thrown here becomes a 400 with its message. */
  parse(body: unknown, url: URL): ModelPrompt;
  /** The frames that stream the content, each ready to write. */
  content(reply: PlannedReply): Iterable<string>;
  /** The frames that end the stream. */
  ending(reply: PlannedReply): Iterable<string>;
  /** The body of a reply that is not streamed. */
  whole(reply: PlannedReply): unknown;
}
