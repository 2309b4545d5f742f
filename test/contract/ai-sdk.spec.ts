import { describeAdapter } from './describe-adapter.js';
import { fixture } from './fixtures/ai-sdk.js';

describeAdapter(fixture);
