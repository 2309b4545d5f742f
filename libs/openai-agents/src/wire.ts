import type { ResponsesItem } from '../../adapter/src/index.js';

// The parts of OpenAI's two wire formats that the adapter reads, with the fields that compatible servers add.

export interface Annotation {
  url?: string;
  title?: string;
  filename?: string;
}

export interface OutputItem extends ResponsesItem {
  id?: string;
  call_id?: string;
  content?: { annotations?: Annotation[] }[] | null;
  result?: string | null;
  output_format?: string;
}

export interface ProviderResponse {
  model?: string;
  error?: object | null;
  incomplete_details?: { reason?: string } | null;
  usage?: {
    input_tokens: number;
    output_tokens: number;
    total_tokens: number;
    input_tokens_details?: { cached_tokens?: number };
    output_tokens_details?: { reasoning_tokens?: number };
  } | null;
}

export type ResponsesEvent =
  | { type: `response.${'created' | 'completed' | 'incomplete' | 'failed'}`; response: ProviderResponse }
  | { type: 'error' }
  | { type: 'response.reasoning_summary_part.added'; summary_index: number }
  | { type: `response.${'reasoning_summary_text' | 'reasoning_text' | 'refusal'}.delta`; delta: string }
  | { type: `response.output_item.${'added' | 'done'}`; item: OutputItem }
  | { type: 'response.output_text.annotation.added'; annotation: Annotation }
  | { type: 'response.function_call_arguments.delta'; item_id: string; delta: string };

export interface ChatCallDelta {
  index?: number;
  id?: string;
  function?: { name?: string; arguments?: string };
  /** Holds Gemini's signature. */
  extra_content?: unknown;
}

export interface ChatDelta {
  /** Mistral sends a list. */
  content?: string | null | { type: string; text?: string; thinking?: { text?: string }[] }[];
  refusal?: string | null;
  reasoning?: string | null;
  reasoning_content?: string | null;
  /** Where `ChatRepair` puts the reasoning from a list of parts. */
  thinking?: string;
  annotations?: { url_citation?: Annotation }[] | null;
  images?: { image_url: { url: string } }[] | null;
  tool_calls?: ChatCallDelta[] | null;
}

export interface ChatChunk {
  model?: string;
  choices?: { delta?: ChatDelta; finish_reason?: string | null }[];
  citations?: string[];
  usage?: {
    prompt_tokens: number;
    completion_tokens: number;
    total_tokens: number;
    prompt_tokens_details?: { cached_tokens?: number };
    completion_tokens_details?: { reasoning_tokens?: number };
  } | null;
}
