import { Agent, shellTool } from '@openai/agents';
import { OpenAiAgentsAdapter } from 'nestjs-agui/openai-agents';
import { openAiAgentsModel } from '../support/models.js';
import { describeRecordings } from './support/describe-recordings.js';

describeRecordings({
  framework: 'openai-agents',
  adapter: OpenAiAgentsAdapter,
  // The SDK looks for such a function only in its own `toolNamespace`.
  cannotRead: ['namespaced call'],
  async build({ format, responses }, provider) {
    // The shell is the one hosted tool whose calls the SDK refuses unless the agent has it.
    const usesShell = responses.some(({ hosted }) => hosted.some(({ name }) => name === 'shell'));
    const tools = usesShell ? [shellTool({ environment: { type: 'container_auto' } })] : [];
    return new Agent({ name: 'main', model: await openAiAgentsModel(format, provider), tools });
  },
});
