import type { AgentCapabilities } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { FrameworkAdapter, frameworkCapabilities } from '../../adapter/src/index.js';
import type { AnyAgent, KeptItem, OpenAiAgentsOptions } from './types.js';

/** Serves the `Agent` that `create` returns, on the OpenAI Agents SDK. */
@Injectable()
export class OpenAiAgentsAdapter extends FrameworkAdapter<AnyAgent, KeptItem, OpenAiAgentsOptions> {
  readonly framework = 'openai-agents';
  readonly capabilities: AgentCapabilities = frameworkCapabilities({
    output: { structuredOutput: true },
    custom: { nestedEdits: false },
  });
  readonly keepsState = true;
  readonly durable = true;
  protected readonly packages = ['@openai/agents'];
  protected readonly load = () => import('./agent-run.js');
}
