import type { AgentCapabilities, AGUIEvent } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { finalize, type Observable } from 'rxjs';
import { pushEvents, type AdapterContext, type AguiAdapter } from '../../../src/index.js';
import { remoteLimits, type RemoteOptions } from './options.js';
import { Relay, type RemoteTarget } from './relay.js';

/** Puts the module's guard, history and approvals in front of any AG-UI endpoint or `AbstractAgent`. */
@Injectable()
export class RemoteAdapter implements AguiAdapter<RemoteTarget, never, RemoteOptions> {
  readonly framework = 'Remote';

  /** What the adapter can carry. An agent narrows it to its remote with `capabilities`. */
  readonly capabilities: AgentCapabilities = {
    transport: { streaming: true },
    tools: { supported: true, parallelCalls: true, clientProvided: true },
    reasoning: { supported: true, streaming: true, encrypted: true },
    multiAgent: { supported: true, delegation: true, handoffs: true },
    multimodal: { input: { image: true, pdf: true } },
    humanInTheLoop: { supported: true, approvals: true, interrupts: true },
    custom: { streamedArguments: true, usage: true, nativeApprovals: true, nestedApprovals: true },
  };

  async prepare(options: RemoteOptions | undefined): Promise<void> {
    remoteLimits(options);
  }

  stream(target: RemoteTarget, context: AdapterContext<never, RemoteOptions>): Observable<AGUIEvent> {
    const stop = new AbortController();
    return pushEvents((emit) => new Relay(target, context, stop.signal, emit).run()).pipe(finalize(() => stop.abort()));
  }
}
