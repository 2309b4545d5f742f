import { contractExtras } from 'nestjs-agui/testing';
import { describeAdapter } from './describe-adapter.js';
import { openAiAgents } from './fixtures/openai-agents.js';

describeAdapter({ ...openAiAgents, extras: contractExtras });
