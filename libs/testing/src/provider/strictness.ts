import type { ModelCall, ModelMessage, ModelPrompt, PlannedReply } from './model.js';

/** Refuses the histories that real providers refuse. */
export class Strictness {
  private readonly issued = new Set<string>();
  private readonly signatureOfCall = new Map<string, string>();

  remember({ reasoning, calls }: PlannedReply): void {
    if (!reasoning?.signature) return;
    this.issued.add(reasoning.signature);
    for (const call of calls) this.signatureOfCall.set(call.id, reasoning.signature);
  }

  check({ messages, tools }: ModelPrompt, signed: boolean): void {
    if (messages.length === 0) throw new Error('The request has no messages.');
    const twice = tools.find((tool, index) => tools.findIndex(({ name }) => name === tool.name) !== index);
    if (twice) throw new Error(`The tool ${twice.name} is declared twice.`);
    checkPairing(messages);
    for (const message of messages) {
      if (message.role !== 'assistant') continue;
      message.calls.forEach(checkArguments);
      if (signed) this.checkSignatures(message.calls, message.signatures);
    }
  }

  private checkSignatures(calls: ModelCall[], signatures: string[]): void {
    const forged = signatures.find((signature) => !this.issued.has(signature));
    if (forged) throw new Error(`The reasoning signature ${forged} was never issued.`);
    for (const { id } of calls) {
      const needed = this.signatureOfCall.get(id);
      if (needed && !signatures.includes(needed)) throw new Error(`The call ${id} lacks its reasoning signature.`);
    }
  }
}

function checkPairing(messages: ModelMessage[]): void {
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
      if (called.has(id)) throw new Error(`The call ${id} is a duplicate.`);
      called.add(id);
      open.add(id);
    }
  }
  requireResults();
}

function checkArguments(call: ModelCall): void {
  let parsed: unknown;
  try {
    parsed = JSON.parse(call.arguments);
  } catch {
    // Refused below, with everything else that is not an object.
  }
  if (typeof parsed !== 'object' || parsed === null || Array.isArray(parsed)) {
    throw new Error(`The arguments of the call ${call.id} are not a JSON object.`);
  }
}
