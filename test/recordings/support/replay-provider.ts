import {
  anthropic,
  gemini,
  MockProvider,
  openAiChat,
  openAiResponses,
  type ModelRequest,
  type WireFormat,
} from 'nestjs-agui/testing';
import type { RecordedResponse } from '../readers/response.js';
import { continues, type Recording } from './recordings.js';

export const FIRST_MESSAGE = 'The first question.';
export const SECOND_MESSAGE = 'The second question.';
/** What the model says when a recording ends on a call. */
export const CLOSING = { text: 'That is all.', usage: { input: 3, output: 2 } };
export const SECOND_ANSWER = 'The second answer.';

function framesOf({ name }: WireFormat, { events, ending }: RecordedResponse): string[] {
  const frames = events.map(
    (event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${event.damagedLine ?? JSON.stringify(event)}\n\n`,
  );
  return name === 'openai-chat' && ending !== 'stream_cut' ? [...frames, 'data: [DONE]\n\n'] : frames;
}

/** A mock provider that answers the first turn from a recording. It checks every request by its usual rules. */
export async function startReplayProvider() {
  const recorded = new WeakMap<ModelRequest, RecordedResponse>();
  const replaying = (format: WireFormat): WireFormat => ({
    ...format,
    // The mock did not issue the recorded signatures, so the suite checks those itself.
    signatures: false,
    content(reply) {
      const response = recorded.get(reply.request);
      return response ? framesOf(format, response) : format.content(reply);
    },
    ending: (reply) => (recorded.has(reply.request) ? [] : format.ending(reply)),
  });
  const provider = await MockProvider.start(() => '', {
    formats: [anthropic, gemini, openAiChat, openAiResponses].map(replaying),
  });

  function load({ responses }: Recording) {
    const last = responses.at(-1)!;
    const waiting = [...responses];
    // A framework that retries a failure meets it again.
    const afterwards = continues(last) || last.ending === 'success' ? undefined : last;
    provider.requests.length = 0;
    provider.script = (request) => {
      if (request.text.includes(SECOND_MESSAGE)) return SECOND_ANSWER;
      const response = waiting.shift() ?? afterwards;
      if (response) recorded.set(request, response);
      return response ? '' : CLOSING;
    };
  }
  return { provider, load };
}
