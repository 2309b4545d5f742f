import { LlmAgent } from '@google/adk';
import { GoogleAdkAdapter } from 'nestjs-agui/google-adk';
import { adkModel } from '../support/models.js';
import { describeRecordings } from './support/describe-recordings.js';

describeRecordings({
  framework: 'google-adk',
  adapter: GoogleAdkAdapter,
  // ADK discards a frame with no text before any hook sees it.
  losesSignatures: ['trailing signature'],
  async build({ format }, provider) {
    return new LlmAgent({ name: 'main', model: await adkModel(format, provider) });
  },
});
