import { stepCountIs, ToolLoopAgent } from 'ai';
import { AiSdkAdapter } from 'nestjs-agui/ai-sdk';
import { aiSdkSettings } from '../support/models.js';
import { cannotRead, hostedToolsFor, losesArguments } from './support/ai-sdk-tools.js';
import { describeRecordings } from './support/describe-recordings.js';

describeRecordings({
  framework: 'ai-sdk',
  adapter: AiSdkAdapter,
  cannotRead,
  losesArguments,
  build: async (recording, provider) =>
    new ToolLoopAgent({
      ...(await aiSdkSettings(recording.format, provider)),
      tools: hostedToolsFor(recording),
      stopWhen: stepCountIs(recording.responses.length + 5),
    }),
});
