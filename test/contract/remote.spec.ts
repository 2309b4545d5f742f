import { describeAdapter } from './describe-adapter.js';
import { fixture } from './fixtures/remote.js';

describeAdapter(fixture);
