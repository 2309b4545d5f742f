import { describeAdapter } from './describe-adapter.js';
import { fixture } from './fixtures/google-adk.js';

describeAdapter(fixture);
