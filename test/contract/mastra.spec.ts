import { describeAdapter } from './describe-adapter.js';
import { fixture } from './fixtures/mastra.js';

describeAdapter(fixture);
