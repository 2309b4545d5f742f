import type { ChunkType } from '@mastra/core/stream';
import { readableOutput, type FrameworkCall } from '../../adapter/src/index.js';
import { failureIn } from './endings.js';
import { originalError, SUBAGENT_PREFIX, type BuiltTool, type ExecuteOptions } from './internals.js';

/** Runs a tool and throws its own error. A subagent that was blocked or cut short fails, which Mastra lets pass. */
export async function runTool(
  tool: BuiltTool,
  { toolName, args }: Omit<FrameworkCall, 'toolCallId'>,
  options: ExecuteOptions,
): Promise<unknown> {
  let failure: unknown;
  const outputWriter = async (chunk: ChunkType): Promise<void> => {
    if (chunk.type === 'tool-output') failure ??= failureIn(chunk.payload.output as ChunkType);
    await options.outputWriter?.(chunk);
  };
  const result = await tool
    .execute(args, toolName.startsWith(SUBAGENT_PREFIX) ? { ...options, outputWriter } : options)
    .catch((error: Error) => {
      throw originalError(error);
    });
  if (failure) throw failure;
  return readableOutput(tool, result);
}
