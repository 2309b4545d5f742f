import { FunctionTool, type BaseTool, type RunAsyncToolRequest } from '@google/adk';
import { patched } from './patched.js';

/** Private fields of `FunctionTool`. */
interface Definition {
  execute(...args: unknown[]): unknown;
  parameters?: { safeParse?(args: unknown): { error?: Error } };
}

/**
 * A `FunctionTool` turns every failure into a plain `Error`. This one tells the model what is wrong with its
 * arguments, and otherwise throws the original, so that the module can tell a 4xx from an error to hide.
 */
export function withOriginalErrors(tool: BaseTool): BaseTool {
  if (tool.runAsync !== FunctionTool.prototype.runAsync) return tool;
  const definition = tool as unknown as Definition;
  return patched(tool, {
    async runAsync(request: RunAsyncToolRequest): Promise<unknown> {
      let original: unknown;
      const execute = async (...args: unknown[]): Promise<unknown> => {
        try {
          return await definition.execute(...args);
        } catch (error) {
          throw (original = error);
        }
      };
      try {
        return await patched(tool, { execute }).runAsync(request);
      } catch (error) {
        if (original instanceof Error) throw original;
        const invalid = definition.parameters?.safeParse?.(request.args).error;
        if (invalid) return { error: `Invalid arguments: ${invalid.message}` };
        throw error;
      }
    },
  });
}
