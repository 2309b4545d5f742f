import { LlmAgent } from '@google/adk';
import { GoogleAdkAdapter } from 'nestjs-agui/google-adk';
import { adkModel } from '../support/models.js';
import { describeRecordings } from './support/describe-recordings.js';

describeRecordings({
  framework: 'google-adk',
  adapter: GoogleAdkAdapter,
  async build({ format, responses }, provider) {
    // ADK puts streamed arguments together only with this feature, so an app that asks for them has it on.
    const streamsArguments = responses.some(({ quirks }) => quirks.has('streamed arguments'));
    process.env.ADK_ENABLE_PROGRESSIVE_SSE_STREAMING = String(streamsArguments);
    return new LlmAgent({ name: 'main', model: await adkModel(format, provider) });
  },
});
