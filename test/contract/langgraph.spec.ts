import { describeAdapter, describeContract } from './describe-adapter.js';
import { fixture, handBuiltFixture } from './fixtures/langgraph.js';

describeAdapter(fixture);
// The other cases would run the same agents again.
describeContract(handBuiltFixture, ({ name }) => !/handoff|subagent|framework's approval/.test(name));
