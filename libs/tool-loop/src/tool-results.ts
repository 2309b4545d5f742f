/** A tool's error, with a message that model and client may see. */
export class ToolFailure extends Error {
  override toString(): string {
    return this.message;
  }
}

type Part = { type: string; text?: string };

/** The value inside an AI SDK tool output, as `toModelOutput` makes them. */
export function outputValue(output: { type: string; value?: unknown }): unknown {
  return output.type === 'content' ? partsText(output.value as Part[]) : output.value;
}

/** Media are only named: their bytes would fill the prompt as text. */
export function partsText(parts: Part[]): string {
  return parts.map((part) => part.text ?? `[${part.type}]`).join('\n');
}
