import { describeAdapter, describeContract } from './describe-adapter.js';
import { openAiFixture } from './fixtures/openai-agents.js';

describeAdapter(openAiFixture('OpenAI Agents', true));
// This wire format has no field for a signature.
describeContract(
  openAiFixture('OpenAI Agents on Chat Completions', false),
  ({ needs }) => !needs.includes('signatures'),
);
