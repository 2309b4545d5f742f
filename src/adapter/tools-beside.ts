import type { AdapterTool } from '../interfaces/adapter.js';

/**
 * The run's tools that can stand beside an agent's own. A frontend tool with a name that is taken is left out, so
 * that a client cannot replace a server's tool. Two server tools of one name are the app's mistake, and fail the run.
 */
export function toolsBeside(tools: AdapterTool[], isTaken: (name: string) => boolean): AdapterTool[] {
  return tools.filter((tool) => {
    if (!isTaken(tool.name)) return true;
    if (!tool.frontend)
      throw new Error(`The agent has a tool named "${tool.name}", and so has its @AguiAgent. Rename one.`);
    tool.withhold();
    return false;
  });
}
