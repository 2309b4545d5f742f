import type { ModelCall, ModelMessage, ModelPrompt, PlannedReply } from './model.js';
import { parseArguments } from './plan.js';

/** The rules that all providers share. It holds the signatures of one provider, since no other accepts them. */
export class Strictness {
  private readonly issued = new Set<string>();
  private readonly signatureOfCall = new Map<string, string>();
  private readonly callIds = new Set<string>();
  /** A server that numbers its calls anew in each reply accepts those ids more than once. */
  private readonly repeatedIds = new Set<string>();

  remember({ reasoning, calls }: PlannedReply): void {
    if (reasoning?.signature) this.issued.add(reasoning.signature);
    for (const call of calls) {
      (this.callIds.has(call.id) ? this.repeatedIds : this.callIds).add(call.id);
      const key = call.id || keyWithoutId(call);
      if (reasoning?.signature) this.signatureOfCall.set(key, reasoning.signature);
      else this.signatureOfCall.delete(key);
    }
  }

  check({ messages, tools }: ModelPrompt, signed: boolean): void {
    if (messages.length === 0) throw new Error('The request has no messages.');
    const twice = tools.find((tool, index) => tools.findIndex(({ name }) => name === tool.name) !== index);
    if (twice) throw new Error(`The tool ${twice.name} is declared twice.`);
    checkPairing(messages, this.repeatedIds);
    const turnStart = messages.findLastIndex(({ role }) => role === 'user');
    for (const [index, message] of messages.entries()) {
      if (message.role !== 'assistant') continue;
      message.calls.forEach(checkArguments);
      // Providers let a client leave out the reasoning of earlier turns.
      if (signed) this.checkSignatures(index > turnStart ? message.calls : [], message.signatures);
    }
  }

  private checkSignatures(calls: ModelCall[], signatures: string[]): void {
    const forged = signatures.find((signature) => !this.issued.has(signature));
    if (forged) throw new Error(`The reasoning signature ${forged} was never issued.`);
    for (const call of calls) {
      const { id } = call;
      const needed = this.signatureOfCall.get(id) ?? this.signatureOfCall.get(keyWithoutId(call));
      if (needed && !signatures.includes(needed)) throw new Error(`The call ${id} lacks its reasoning signature.`);
    }
  }
}

const keyWithoutId = (call: ModelCall): string => `${call.name}(${call.arguments})`;

function checkPairing(messages: ModelMessage[], repeatedIds: Set<string>): void {
  const called = new Set<string>();
  const open = new Set<string>();
  const requireResults = (): void => {
    if (open.size > 0) throw new Error(`No result follows the call ${[...open].join(', ')}.`);
  };
  for (const message of messages) {
    if (message.role === 'tool') {
      if (open.delete(message.callId)) continue;
      throw new Error(
        `The result for ${message.callId} ${called.has(message.callId) ? 'is a duplicate' : 'has no call'}.`,
      );
    }
    requireResults();
    for (const { id } of message.role === 'assistant' ? message.calls : []) {
      if (open.has(id) || (called.has(id) && !repeatedIds.has(id))) throw new Error(`The call ${id} is a duplicate.`);
      called.add(id);
      open.add(id);
    }
  }
  requireResults();
}

function checkArguments(call: ModelCall): void {
  const parsed = parseArguments(call.arguments);
  if (typeof parsed !== 'object' || parsed === null || Array.isArray(parsed)) {
    throw new Error(`The arguments of the call ${call.id} are not a JSON object.`);
  }
}

export function requirePattern(what: string, value: string, pattern: RegExp): void {
  if (!pattern.test(value)) throw new Error(`The ${what} "${value}" does not match the pattern ${pattern.source}.`);
}
