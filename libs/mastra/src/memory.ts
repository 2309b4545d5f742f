import { Logger } from '@nestjs/common';
import type { AgentMemoryOption } from '@mastra/core/agent';
import type { RequestContext } from '@mastra/core/request-context';
import type { AguiRun } from '../../../src/index.js';
import { memoryResourceOf, opaqueId } from './memory-resource.js';
import type { MastraAgent } from './types.js';

const logger = new Logger('MastraAdapter');
const warned = new Set<string>();

/** Everything that would copy the thread's messages into Mastra's storage, or read them from there. */
const WITHOUT_MESSAGES = {
  lastMessages: false,
  semanticRecall: false,
  observationalMemory: false,
  generateTitle: false,
} as const;

/** The `memory` option for an agent with a `Memory`: it gives the thread's owner a working memory, and nothing else. */
export async function workingMemoryOf(
  agent: MastraAgent,
  run: AguiRun,
  requestContext: RequestContext,
): Promise<AgentMemoryOption | undefined> {
  const config = (await agent.getMemory({ requestContext }))?.getMergedThreadConfig();
  if (!config) return undefined;
  const unused = (['semanticRecall', 'observationalMemory'] as const).filter((feature) => config[feature]);
  if (unused.length > 0 && !warned.has(run.agent)) {
    warned.add(run.agent);
    logger.warn(
      `The agent "${run.agent}" runs without ${unused.join(' and ')}: the module keeps its messages, not Mastra's storage.`,
    );
  }
  if (!config.workingMemory && unused.length === 0) return undefined;
  const resource = memoryResourceOf(run.user);
  // Clients choose thread ids, so two users can have the same one.
  return { resource, thread: opaqueId(resource, run.threadId), options: WITHOUT_MESSAGES };
}
