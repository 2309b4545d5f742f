import { randomUUID } from 'node:crypto';
import type { ModelReply, PlannedReply } from './model.js';

const newId = (): string => randomUUID().replaceAll('-', '').slice(0, 24);
const words = (text: string): string[] => text.match(/\s*\S+|\s+/g) ?? [];

export function planReply(reply: ModelReply, model: string): PlannedReply {
  const { reasoning, text = [], calls = [], usage = { input: 10, output: 5 } } = reply;
  return {
    id: newId(),
    model,
    reasoning: reasoning && { deltas: words(reasoning.text), signature: reasoning.signature },
    text: typeof text === 'string' ? words(text) : text,
    calls: calls.map(({ name, args = {}, id = `call_${newId()}` }) => {
      const json = typeof args === 'string' ? args : JSON.stringify(args);
      return { id, name, arguments: json, deltas: json.match(/.{1,8}/gsu) ?? [] };
    }),
    usage: { cached: 0, reasoning: 0, ...usage },
  };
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
