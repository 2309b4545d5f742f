import { EventType, type AGUIEvent } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { catchError, EMPTY, of, throwError, type Observable, type MonoTypeOperatorFunction } from 'rxjs';
import { z } from 'zod/v4';
import {
  AguiException,
  AguiService,
  forOlderClients,
  toEvents,
  type AguiCaller,
  type StreamReader,
} from '../../../src/index.js';
import { parseRequest } from './parse-request.js';

/** The release of CopilotKit's runtime whose wire format these routes follow. */
const RUNTIME_VERSION = '1.85.0';

const threadEndpoints = { list: true, inspect: true, mutations: true, realtimeMetadata: false };
const connectBody = z.object({ threadId: z.string(), protocolVersion: z.string().nullish() });
const stopBody = z.object({ runId: z.string().optional() }).optional();

/** CopilotKit's discovery and agent calls, whichever transport brought them. */
@Injectable()
export class CopilotKitRuntime {
  constructor(private readonly agui: AguiService) {}

  async info(caller: AguiCaller): Promise<object> {
    const agents = (await this.agui.agents(caller)).map(async (name) => {
      const capabilities = await this.agui.capabilities(caller, name);
      const description = capabilities.identity?.description ?? '';
      return [name, { name, description, className: 'AguiAgent', capabilities }] as const;
    });
    return {
      version: RUNTIME_VERSION,
      mode: 'sse',
      agents: Object.fromEntries(await Promise.all(agents)),
      threadEndpoints,
      singleRoute: { resourceOperations: true, threadEndpoints },
      audioFileTranscriptionEnabled: false,
      telemetryDisabled: true,
    };
  }

  run(caller: AguiCaller, agent: string, input: unknown, reader: StreamReader): Observable<AGUIEvent> {
    // CopilotKit stops a run by its route and rejoins by connecting, so a closed request is only a reload.
    return this.agui.run(caller, agent, input, { onDisconnect: 'continue' }, reader).pipe(
      toEvents(),
      // The client reports a locked thread only for this event.
      onRefusal('thread_busy', ({ message }) =>
        of({ type: EventType.RUN_ERROR, code: 'THREAD_ALREADY_RUNNING', message }),
      ),
    );
  }

  connect(caller: AguiCaller, body: unknown, reader: StreamReader): Observable<AGUIEvent> {
    const { threadId, protocolVersion } = parseRequest(connectBody, body);
    const frames = this.agui.threadEvents(caller, threadId, reader);
    return (protocolVersion ? frames : frames.pipe(forOlderClients())).pipe(
      toEvents(),
      // The chat connects before the first message, when there is no thread yet.
      onRefusal('thread_not_found', () => EMPTY),
    );
  }

  async stop(caller: AguiCaller, threadId: string, body: unknown): Promise<{ stopped: boolean }> {
    try {
      return { stopped: await this.agui.stop(caller, threadId, parseRequest(stopBody, body)?.runId) };
    } catch (error) {
      // The button can be pressed before the run is stored.
      if (isRefusal(error, 'thread_not_found', 'run_not_found')) return { stopped: false };
      throw error;
    }
  }
}

function isRefusal(error: unknown, ...codes: string[]): error is AguiException {
  return error instanceof AguiException && codes.includes(error.code);
}

function onRefusal(
  code: string,
  answer: (refusal: AguiException) => Observable<AGUIEvent>,
): MonoTypeOperatorFunction<AGUIEvent> {
  return catchError((error: unknown) => (isRefusal(error, code) ? answer(error) : throwError(() => error)));
}
