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
  /** The size of the prompt's text, at four characters a token. */
  tokens: number;
  /** The rule that the request broke, if it broke one. */
  refusal?: string;
  /** The client closed the connection before the reply ended. */
  aborted: boolean;
}

export interface ModelUsage {
  /** Includes `cached` and `cacheWrite`. */
  input: number;
  /** Includes `reasoning`. */
  output: number;
  cached?: number;
  /** Only Anthropic's format reports it. */
  cacheWrite?: number;
  reasoning?: number;
}

/** A tool that the provider runs itself. */
export interface HostedCall {
  kind: 'search' | 'code' | 'mcp';
  /** The query or the code. An MCP call is `search_docs({ query })` on the server `docs`. */
  input: string;
  /** What the code printed, or the MCP tool returned. A search finds the reply's `citations`. */
  output?: string;
}

export interface ModelCitation {
  url: string;
  title: string;
}

/** Why a reply ended, other than by being complete. */
export type ModelFinish = 'length' | 'content_filter' | 'refusal' | 'blocked_prompt' | 'malformed_call' | 'pause';

/** A failure that each format reports with its provider's own status and body. */
export interface ProviderFailure {
  kind: 'rate_limit' | 'overloaded' | 'quota' | 'bad_key' | 'context_overflow';
  /** The wait that a `rate_limit` asks for. */
  retryAfterSeconds?: number;
}

export interface ModelReply {
  /** `redacted` sends the signature without the text. */
  reasoning?: { text: string; signature?: string; redacted?: boolean };
  /** They come after the reasoning and before the text. */
  hosted?: HostedCall[];
  /** A generated PNG, in base64. */
  image?: string;
  /** A string is streamed word by word; an array gives the exact deltas. */
  text?: string | string[];
  /** Each covers the whole text. */
  citations?: ModelCitation[];
  /**
   * The arguments of several calls are interleaved where the format allows it. A string in `args` is sent as it is,
   * valid or not. Gemini's format leaves an empty `id` out.
   */
  calls?: { name: string; args?: unknown; id?: string }[];
  finish?: ModelFinish;
  /** 10 tokens in and 5 out by default. */
  usage?: ModelUsage;
  /** The pause before each frame. */
  delayMs?: number;
  /**
   * In place of the final event, `hang` keeps the connection open for ever, `cut` drops it, `eof` ends the response
   * cleanly, and `overloaded` sends the provider's error event.
   */
  end?: 'hang' | 'cut' | 'eof' | 'overloaded';
  /** An HTTP error instead of a reply. Clients retry most statuses but 400. */
  error?: { status: number; message: string } | ProviderFailure;
}

export type ModelScript = (request: ModelRequest) => ModelReply | string | Promise<ModelReply | string>;

/** A reply with its ids and deltas decided. */
export interface PlannedReply {
  id: string;
  model: string;
  /** The request that it answers. */
  request: ModelRequest;
  reasoning?: { deltas: string[]; signature?: string; redacted?: boolean };
  hosted: (Required<HostedCall> & { id: string })[];
  image?: string;
  text: string[];
  citations: ModelCitation[];
  calls: (ModelCall & { deltas: string[] })[];
  finish?: ModelFinish;
  usage: Required<ModelUsage>;
}

/** What a script can ask for that not every provider has. */
export type WireFeature = HostedCall['kind'] | 'image' | 'pause';

export interface WireError {
  status: number;
  headers?: Record<string, string>;
  body: unknown;
}

/** How a provider reports failures. */
export interface WireErrors {
  /** An error with any status and message, such as the 400 for a broken rule. */
  plain(status: number, message: string): WireError;
  failure(failure: ProviderFailure, size: { tokens: number; limit: number }): WireError;
  /** Set if the provider answers a blocked prompt with an HTTP error rather than with a reply. */
  blockedPrompt?: WireError;
}

export interface WireFormat {
  readonly name: string;
  /** Whether it can carry reasoning signatures. If so, a call must come back with the one it was sent with. */
  readonly signatures: boolean;
  /** Whether the provider signs all reasoning that it completes, so that a script need not give a signature. */
  readonly alwaysSigns?: boolean;
  /** A script that asks for a feature that is not listed gets a 400. */
  readonly features?: readonly WireFeature[];
  /** OpenAI's by default. */
  readonly errors?: WireErrors;
  matches(url: URL): boolean;
  /** An error thrown here becomes a 400 with its message. */
  parse(body: unknown, url: URL): ModelPrompt;
  /** Throws, like `parse`, if the request breaks a rule of this provider. */
  check?(body: unknown): void;
  /** The frames that stream the content, each ready to write. */
  content(reply: PlannedReply): Iterable<string>;
  /** The frames that end the stream. */
  ending(reply: PlannedReply): Iterable<string>;
  /** The frames that end the stream with this error body. Without it, the connection is dropped. */
  failedEnding?(reply: PlannedReply, error: unknown): Iterable<string>;
  /** The body of a reply that is not streamed. */
  whole(reply: PlannedReply): unknown;
}
