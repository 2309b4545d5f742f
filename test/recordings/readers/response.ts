// The readers say what a recorded response holds. They share no code with the adapters or the mock provider.

export type Ending =
  | 'success'
  | 'paused'
  | 'refusal_text'
  | 'malformed_call'
  | 'output_truncated'
  | 'content_filtered'
  | 'stream_cut'
  | 'context_overflow'
  | 'rate_limited'
  | 'provider_unavailable'
  | 'provider_refused';

/** Something in a response that not every agent can use. */
export type Quirk =
  /** A line that is not JSON. */
  | 'damaged'
  /** A call that only a framework's own kind of tool can answer, such as a local shell's. */
  | 'built-in client tool'
  /** A hosted MCP call that asks for approval. */
  | 'hosted approval'
  /** A call of a function in a namespace, which tool search loads. */
  | 'namespaced call'
  /** xAI's search, which has `arguments` in place of an `action`. */
  | 'search without action'
  /** A search whose last event does not say `completed`, as on Azure. */
  | 'unfinished search'
  /** A hosted MCP call of Anthropic's whose arguments come in deltas. */
  | 'streamed MCP arguments'
  /** A call that arrives whole in Anthropic's first event. */
  | 'content at start'
  /** A server tool's arguments that arrive whole at its start, when Claude's own code calls it. */
  | 'arguments at start'
  /** Citations in a Chat delta. */
  | 'annotations field'
  /** The words of a refusal in a Chat delta. */
  | 'refusal field'
  /** A Chat call without an `index`. */
  | 'no index'
  /** Mistral's list of parts in place of a string. */
  | 'content parts'
  /** OpenRouter's generated images in a Chat delta. */
  | 'images field'
  /** Chat deltas of which none names the role. */
  | 'no role'
  /** Gemini's signature on an empty text, after the answer. */
  | 'trailing signature'
  /** Vertex's arguments in pieces, which a request must opt in to. */
  | 'streamed arguments';

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cachedInputTokens?: number;
  cacheWriteInputTokens?: number;
  reasoningTokens?: number;
}

export interface Call {
  name: string;
  args: unknown;
}

export class RecordedResponse {
  /** The parts of the answer. In a trimmed recording, the final event has more text than the deltas. */
  texts: { streamed: string; final?: string }[] = [];
  /** Whether those parts are messages of their own, rather than pieces of one. */
  separateMessages = false;
  calls: Call[] = [];
  /** `precedes` is how many parts of the answer had begun before the call, if the format says. */
  hosted: (Call & { precedes?: number })[] = [];
  quirks = new Set<Quirk>();
  /** Each source's URL, or else its title. */
  citations: string[] = [];
  /** In base64. */
  files: string[] = [];
  /** For each signed piece of reasoning, the signatures that the stream gave it. */
  signatures: string[][] = [];
  /** The provider has replaced the history with a summary, so a client may drop it. */
  compacts = false;
  ending: Ending = 'stream_cut';
  usage?: Usage;
  /** With the work that the provider lists apart from its totals, such as a compaction. */
  billedUsage?: Usage;

  constructor(readonly events: any[]) {}

  /** Adds to the answer of a format that has only one part. */
  addText(delta: string | null | undefined) {
    if (delta) (this.texts[0] ??= { streamed: '' }).streamed += delta;
  }
}

export interface Reader {
  /** Whether the event starts a new response, given the events of the one so far. */
  starts(event: any, current: any[]): boolean;
  read(response: RecordedResponse): void;
}

export function endingOfError(error: unknown): Ending {
  const text = JSON.stringify(error);
  if (/context_length|too long|exceeds the maximum number of tokens/.test(text)) return 'context_overflow';
  if (/rate_limit|RESOURCE_EXHAUSTED/.test(text)) return 'rate_limited';
  if (/overloaded|server_error|api_error|UNAVAILABLE|INTERNAL/.test(text)) return 'provider_unavailable';
  return 'provider_refused';
}

/** Undefined for arguments that were cut short. */
export function parseArguments(json: string): unknown {
  try {
    return JSON.parse(json || '{}');
  } catch {
    return undefined;
  }
}

export function sumOf(usages: Usage[]): Usage {
  const sum = { inputTokens: 0, outputTokens: 0 };
  for (const [key, count] of usages.flatMap((usage) => Object.entries(usage))) {
    if (count) sum[key] = (sum[key] ?? 0) + count;
  }
  return sum;
}
