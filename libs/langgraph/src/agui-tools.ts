import type { RunnableConfig } from '@langchain/core/runnables';
import type { StructuredToolInterface } from '@langchain/core/tools';
import type { RunTools } from './run-tools.js';

export const RUN_TOOLS = '__agui_tools';

/**
 * The tools for a node of a hand-built graph to bind or run: the graph's `own`, then the run's (`@AguiTool`s,
 * state and context tools, frontend tools). Own tools passed through here have their errors kept from the model,
 * and do not run again when a call beside them pauses the node. Outside a run it returns `own` alone.
 */
export function aguiTools(
  config: Pick<RunnableConfig, 'configurable'>,
  own: StructuredToolInterface[] = [],
): StructuredToolInterface[] {
  const tools = config.configurable?.[RUN_TOOLS] as RunTools | undefined;
  return tools ? tools.forNode(own) : own;
}
