import type { AgentCapabilities } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { FrameworkAdapter, frameworkCapabilities, type LoopItem } from '../../adapter/src/index.js';
import type { AiSdkAgent, AiSdkOptions } from './types.js';

/** Serves a `ToolLoopAgent` of the Vercel AI SDK. */
@Injectable()
export class AiSdkAdapter extends FrameworkAdapter<AiSdkAgent, LoopItem, AiSdkOptions> {
  readonly framework = 'ai-sdk';
  readonly capabilities: AgentCapabilities = frameworkCapabilities({
    multiAgent: { handoffs: false },
    multimodal: { input: { image: true, pdf: true } },
  });
  readonly durable = true;
  protected readonly packages = ['ai'];
  protected readonly load = () => import('./agent-loop.js');
}
