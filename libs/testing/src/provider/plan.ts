import { randomUUID } from 'node:crypto';
import type { ModelReply, ModelRequest, PlannedReply, WireFeature, WireFormat } from './model.js';

const newId = (): string => randomUUID().replaceAll('-', '').slice(0, 24);
const words = (text: string): string[] => text.match(/\s*\S+|\s+/g) ?? [];

export const argumentDeltas = (json: string): string[] => json.match(/.{1,8}/gsu) ?? [];

export function planReply(scripted: ModelReply, request: ModelRequest, format: WireFormat): PlannedReply {
  const { finish, usage = { input: 10, output: 5 } } = scripted;
  const blocked = finish === 'blocked_prompt';
  const reply: ModelReply = blocked ? {} : scripted;
  requireFeatures(reply, format);
  const { hosted = [], image, text = [], citations = [] } = reply;
  return {
    id: newId(),
    model: request.model,
    request,
    reasoning: planReasoning(reply, format),
    hosted: hosted.map((call) => ({ id: newId(), output: '', ...call })),
    image,
    text: typeof text === 'string' ? words(text) : text,
    citations,
    calls: planCalls(reply, request),
    finish,
    usage: { cached: 0, cacheWrite: 0, reasoning: 0, ...usage, ...(blocked && { output: 0 }) },
  };
}

function requireFeatures({ hosted = [], image, finish }: ModelReply, { name, features = [] }: WireFormat): void {
  const wanted: WireFeature[] = hosted.map(({ kind }) => kind);
  if (image) wanted.push('image');
  if (finish === 'pause') wanted.push('pause');
  const missing = wanted.find((feature) => !features.includes(feature));
  if (missing) throw new Error(`The script asks for "${missing}", which the ${name} format does not have.`);
}

function planReasoning(reply: ModelReply, { alwaysSigns }: WireFormat): PlannedReply['reasoning'] {
  if (!reply.reasoning) return undefined;
  const { text, signature, redacted } = reply.reasoning;
  // The signature comes last, so reasoning that is cut short has none.
  const cutShort = (reply.finish || reply.end) && !reply.text?.length && !reply.calls?.length && !reply.hosted?.length;
  const signed = redacted || (alwaysSigns && !cutShort);
  return {
    deltas: redacted ? [] : words(text),
    signature: signature ?? (signed ? `sig${newId()}` : undefined),
    redacted,
  };
}

function planCalls({ calls, finish }: ModelReply, { tools }: ModelRequest): PlannedReply['calls'] {
  const malformed = finish === 'malformed_call';
  calls ??= malformed ? [{ name: tools.at(0)?.name ?? 'unknown' }] : [];
  return calls.map(({ name, args = {}, id = `call_${newId()}` }) => {
    const whole = typeof args === 'string' ? args : JSON.stringify(args);
    const json = malformed ? whole.slice(0, -1) : whole;
    return { id, name, arguments: json, deltas: argumentDeltas(json) };
  });
}

/** The arguments as an object, or undefined if they are not JSON. */
export function parseArguments(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Takes one argument delta from each call in turn. */
export function* interleavedArguments({ calls }: PlannedReply): Iterable<[callIndex: number, delta: string]> {
  const rounds = Math.max(0, ...calls.map((call) => call.deltas.length));
  for (let round = 0; round < rounds; round++) {
    for (const [index, { deltas }] of calls.entries()) {
      if (round < deltas.length) yield [index, deltas[round]];
    }
  }
}
