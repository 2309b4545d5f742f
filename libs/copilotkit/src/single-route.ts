import { HttpStatus, Injectable } from '@nestjs/common';
import { parse as parseQuery, unescape } from 'node:querystring';
import { z } from 'zod/v4';
import { AguiException, type AguiCaller, type StreamReader } from '../../../src/index.js';
import { parseRequest } from './parse-request.js';
import { CopilotKitRuntime } from './runtime.js';
import { CopilotKitThreads } from './threads.js';

const call = <M extends string, P extends z.ZodType>(method: M, params: P) =>
  z.object({ method: z.literal(method), params, body: z.unknown().optional() });

const envelope = z.discriminatedUnion('method', [
  call('info', z.unknown().optional()),
  call('agent/run', z.object({ agentId: z.string() })),
  call('agent/connect', z.unknown().optional()),
  call('agent/stop', z.object({ threadId: z.string() })),
  call('resource/request', z.object({ path: z.string(), httpMethod: z.string() })),
]);

const THREAD_PATH = /^\/threads(?:\/(?<id>[^/?]+)(?<part>\/\w+)?)?(?:\?(?<query>.*))?$/;

/** CopilotKit's single-route transport: every call is a POST of `{ method, params, body }` to one address. */
@Injectable()
export class SingleRoute {
  constructor(
    private readonly runtime: CopilotKitRuntime,
    private readonly threads: CopilotKitThreads,
  ) {}

  dispatch(caller: AguiCaller, request: unknown, reader: StreamReader): unknown {
    const { method, params, body } = parseRequest(envelope, request);
    switch (method) {
      case 'info':
        return this.runtime.info(caller);
      case 'agent/run':
        return this.runtime.run(caller, params.agentId, body, reader);
      case 'agent/connect':
        return this.runtime.connect(caller, body, reader);
      case 'agent/stop':
        return this.runtime.stop(caller, params.threadId, body);
      case 'resource/request':
        return this.resource(caller, params.httpMethod, params.path, body);
    }
  }

  private resource(caller: AguiCaller, httpMethod: string, path: string, body: unknown): Promise<object> {
    const match = THREAD_PATH.exec(path);
    const { id = '', part = '', query = '' } = match?.groups ?? {};
    const threadId = unescape(id);
    switch (match && `${httpMethod} /threads${id && '/:id'}${part}`) {
      case 'GET /threads':
        return this.threads.list(caller, parseQuery(query));
      case 'GET /threads/:id/messages':
        return this.threads.messages(caller, threadId);
      case 'GET /threads/:id/events':
        return this.threads.events(caller, threadId);
      case 'GET /threads/:id/state':
        return this.threads.state(caller, threadId);
      case 'PATCH /threads/:id':
        return this.threads.update(caller, threadId, body);
      case 'POST /threads/:id/archive':
        return this.threads.archive(caller, threadId);
      case 'DELETE /threads/:id':
        return this.threads.delete(caller, threadId);
      default:
        throw new AguiException(
          HttpStatus.NOT_FOUND,
          'route_not_found',
          'params: no thread route has this method and path',
        );
    }
  }
}
