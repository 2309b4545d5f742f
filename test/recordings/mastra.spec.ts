import { Agent } from '@mastra/core/agent';
import { Mastra } from '@mastra/core/mastra';
import { MastraAdapter } from 'nestjs-agui/mastra';
import { mastraSettings } from '../support/models.js';
import { cannotRead, hostedToolsFor, losesArguments } from './support/ai-sdk-tools.js';
import { describeRecordings } from './support/describe-recordings.js';

process.env.MASTRA_TELEMETRY_DISABLED = '1';

describeRecordings({
  framework: 'mastra',
  adapter: MastraAdapter,
  cannotRead,
  losesArguments,
  async build(recording, provider) {
    const { defaultOptions, ...settings } = await mastraSettings(recording.format, provider);
    const agent = new Agent({
      id: 'main',
      name: 'main',
      instructions: 'Answer.',
      ...settings,
      tools: hostedToolsFor(recording),
      defaultOptions: { ...defaultOptions, maxSteps: recording.responses.length + 5 },
    });
    return new Mastra({ agents: { agent }, logger: false }).getAgent('agent');
  },
});
