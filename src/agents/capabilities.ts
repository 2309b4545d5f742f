import type { AgentCapabilities } from '@ag-ui/core';
import type { AguiSettings } from '../config/options.js';
import { isEnabled } from '../config/settings.js';
import type { AguiAdapter } from '../interfaces/adapter.js';
import type { ServerTool } from '../tools/server-tool.js';
import type { AguiAgentOptions } from './agent.decorator.js';

/** An agent without a framework gets attachments as they came, and decides itself what to emit. */
const WITHOUT_FRAMEWORK: AgentCapabilities = { multimodal: { input: { image: true, pdf: true, file: true } } };

/** What the adapter can do, narrowed and completed by the module's options. */
export function capabilitiesOf(
  agent: AguiAgentOptions,
  adapter: AguiAdapter | undefined,
  tools: ServerTool[],
  settings: AguiSettings,
): AgentCapabilities {
  const { name, description } = agent;
  const own = { ...(adapter?.capabilities ?? WITHOUT_FRAMEWORK), ...agent.capabilities };
  const takesTools = own.tools?.supported !== false;
  return {
    ...own,
    ...(own.custom && { custom: { ...adapter?.capabilities.custom, ...own.custom } }),
    identity: { name, description, type: adapter?.framework, ...own.identity },
    transport: { streaming: true, httpBinary: true, resumable: true, ...own.transport },
    tools: {
      ...own.tools,
      supported: takesTools,
      items: tools.map((tool) => ({ name: tool.name, description: tool.description, parameters: tool.parameters })),
      clientProvided: takesTools && own.tools?.clientProvided !== false && isEnabled(settings.clientTools, name),
    },
    state: { snapshots: true, deltas: true, persistentState: true, ...own.state },
    execution: { ...own.execution, maxExecutionTime: settings.limits.runMs },
    humanInTheLoop: {
      supported: true,
      interrupts: true,
      approvals: takesTools,
      approveWithEdits: takesTools,
      ...own.humanInTheLoop,
    },
  };
}
