import type { AgentCapabilities } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { FrameworkAdapter, frameworkCapabilities } from '../../adapter/src/index.js';
import type { AdkItem, GoogleAdkAgent, GoogleAdkOptions } from './types.js';

/** Serves the agents and workflows of Google's Agent Development Kit. */
@Injectable()
export class GoogleAdkAdapter extends FrameworkAdapter<GoogleAdkAgent, AdkItem, GoogleAdkOptions> {
  readonly framework = 'google-adk';
  readonly capabilities: AgentCapabilities = frameworkCapabilities({
    multimodal: { input: { image: true, pdf: true, file: true, audio: true, video: true } },
    custom: { streamedArguments: false, nativeEdits: false, nestedEdits: false },
  });
  readonly keepsState = true;
  readonly durable = true;
  protected readonly packages = ['@google/adk'];
  protected readonly load = () => import('./agent-run.js');
}
