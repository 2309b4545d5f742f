import type { LlmResponse } from '@google/adk';
import { isStreamEnd } from './internals.js';
import type { FunctionCall, Part } from './types.js';

type Piece = NonNullable<FunctionCall['partialArgs']>[number];
type Node = Record<string | number, unknown>;

/** One step of a JSON path: `.key`, `[0]` or `['key']`. */
const STEP = /\.([^.[]+)|\[(\d+)\]|\[['"](.*?)['"]\]/g;

/**
 * Joins the calls whose arguments Vertex streams in pieces. ADK would run each piece as a call, or, in its
 * progressive mode, merge the calls of one reply and turn their arrays into objects.
 */
export class StreamedCalls {
  private readonly parts: Part[] = [];
  private inPieces = false;

  /** Takes the calls out of the responses, and puts them into the last one, whole. */
  join(response: LlmResponse): LlmResponse {
    const parts = response.content?.parts ?? [];
    const last = isStreamEnd(response);
    for (const part of last ? [] : parts) {
      if (!part.functionCall) continue;
      this.inPieces ||= Boolean(part.functionCall.willContinue ?? part.functionCall.partialArgs);
      if (this.inPieces || response.partial) this.add(part.functionCall, part.thoughtSignature);
    }
    if (!this.inPieces) return response;
    const joined = [...parts.filter((part) => !part.functionCall), ...(last ? this.parts : [])];
    return { ...response, content: joined.length > 0 ? { role: 'model', parts: joined } : undefined };
  }

  private add({ id, name, args, partialArgs = [] }: FunctionCall, thoughtSignature?: string): void {
    if (name) this.parts.push({ functionCall: { id, name, args: { ...args } }, thoughtSignature });
    for (const piece of partialArgs) addPiece(this.parts.at(-1)!.functionCall!.args!, piece);
  }
}

function addPiece(args: Node, { jsonPath = '', stringValue, numberValue, boolValue, nullValue }: Piece): void {
  const value = stringValue ?? numberValue ?? boolValue ?? (nullValue === undefined ? undefined : null);
  if (value === undefined) return;
  const keys = [...jsonPath.matchAll(STEP)].map(([, key, index, quoted]) => key ?? quoted ?? Number(index));
  let node = args;
  for (const [depth, key] of keys.entries()) {
    const fits = Array.isArray(node) ? typeof key === 'number' && key <= node.length : key !== '__proto__';
    if (!fits) throw new Error(`The model streamed an argument at a path that cannot be set: ${jsonPath}`);
    const known = Object.hasOwn(node, key) ? node[key] : undefined;
    if (depth === keys.length - 1) node[key] = typeof known === 'string' ? known + String(value) : value;
    else node = (node[key] = known ?? (typeof keys[depth + 1] === 'number' ? [] : {})) as Node;
  }
}
