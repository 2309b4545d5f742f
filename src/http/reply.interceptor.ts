import type { IncomingMessage } from 'node:http';
import {
  createParamDecorator,
  HttpException,
  Injectable,
  Logger,
  Res,
  UseInterceptors,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
} from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { Observable, Subscription, type Subscriber } from 'rxjs';
import { ownerOfRequest } from '../auth/agui.guard.js';
import { AguiSettings, RouteOptions } from '../config/options.js';
import type { StreamReader } from '../interfaces/stream-reader.js';
import { MemoryBudget } from '../memory/memory-budget.js';
import { AguiException, runFailure, safeError } from '../protocol/errors.js';
import { AguiFrame } from '../protocol/frame.js';
import { errorEvent } from '../protocol/run-events.js';
import { stackOf } from '../runs/command/run-log.js';
import { EventStream, rawResponse, type PlatformResponse } from './event-stream.js';
import { frameOf } from './events.js';
import { OpenStreams } from './open-streams.js';

const READER = Symbol('nestjs-agui:reader');

type Request = IncomingMessage & { [READER]?: StreamReader };

/** The answer to a request whose work goes on in the background. */
export class Accepted {
  constructor(readonly body: object) {}
}

/** The `StreamReader` of an `@AguiReply()` route, to pass to the streams of `AguiService`. */
export const Reader: () => ParameterDecorator = createParamDecorator(
  (_: unknown, context: ExecutionContext) => context.getArgByIndex<Request>(0)[READER],
);

/**
 * Writes the handler's result itself. The app's interceptors see one empty value when the answer starts, so
 * those that wrap responses or time them out leave the protocol alone, and errors before that stay HTTP errors.
 */
@Injectable()
class ReplyInterceptor implements NestInterceptor {
  private readonly logger = new Logger('AguiHttp');

  constructor(
    private readonly settings: AguiSettings,
    private readonly routes: RouteOptions,
    private readonly streams: OpenStreams,
    private readonly budget: MemoryBudget,
    private readonly host: HttpAdapterHost,
  ) {}

  intercept(context: ExecutionContext, next: CallHandler): Observable<undefined> {
    return new Observable((outer) => this.serve(context, next, outer));
  }

  /** Returns what to do if the app gives up on the request. */
  private serve(context: ExecutionContext, next: CallHandler, outer: Subscriber<undefined>): () => void {
    const [request, response] = context.getArgs<[Request, PlatformResponse]>();
    const raw = rawResponse(response);
    let sent: 'nothing' | 'frames' | 'json' = 'nothing';
    let isKeptAlive = false;
    const keepAlive = (): void => {
      if (!isKeptAlive) subscription.add(this.streams.add(stream));
      isKeptAlive = true;
    };
    const answered = (): void => {
      if (stream.started) keepAlive();
      outer.next(undefined);
      outer.complete();
    };
    const memory = this.budget.open(ownerOfRequest(request));
    const stream = new EventStream(
      response,
      request.headers.accept,
      this.settings.limits.unreadBytes,
      memory,
      this.streams.load,
      answered,
    );
    const subscription = new Subscription();
    const caughtUp = (): Promise<void> => stream.caughtUp(this.settings.timing.heartbeatMs);
    request[READER] = { keepAlive, caughtUp, basePath: this.basePath(request) };

    const fail = (error: unknown): void => {
      if (!stream.started) return outer.error(error);
      if (!(error instanceof HttpException)) this.logger.error('A stream failed', stackOf(error));
      // Without its database, the replica cannot know that the run has failed. A broken stream makes the client ask again.
      const isUnknown = error instanceof AguiException && error.code === 'database_unavailable';
      if (sent === 'frames' || isUnknown) return stream.destroy();
      // Only a heartbeat has gone out, while the request waited for its turn.
      const reason = error instanceof AguiException ? { code: error.code, message: error.message } : safeError(error);
      stream.write(new AguiFrame(errorEvent(reason ?? runFailure('agent_error'))));
      stream.end();
    };
    const handled = next.handle().subscribe({
      next: (value: unknown) => {
        try {
          const frame = frameOf(value);
          sent = frame ? 'frames' : 'json';
          if (frame) return stream.write(frame);
          this.replyJson(context, response, value);
          stream.countUnread();
          answered();
        } catch (error) {
          fail(error);
        }
      },
      error: fail,
      complete: () => {
        if (sent !== 'json') stream.end();
      },
    });
    subscription.add(handled);
    // The response's close, not the request's, which only means that the body was read.
    if (raw.destroyed) subscription.unsubscribe();
    else raw.on('close', () => subscription.unsubscribe());
    return () => {
      if (!stream.started) subscription.unsubscribe();
    };
  }

  /** The request's own path has the version and any router prefix, if it came to one of the module's routes. */
  private basePath({ url = '' }: IncomingMessage): string | undefined {
    const { prefix } = this.routes;
    const at = prefix ? url.indexOf(`/${prefix}/`) : -1;
    return at === -1 ? undefined : `${url.slice(0, at)}/${prefix}`;
  }

  private replyJson(context: ExecutionContext, response: PlatformResponse, value: unknown): void {
    const { httpAdapter } = this.host;
    const status = Reflect.getMetadata('__httpCode__', context.getHandler()) as number | undefined;
    httpAdapter.setHeader(response, 'cache-control', 'no-store');
    if (!(value instanceof Accepted)) return void httpAdapter.reply(response, value, status ?? 200);
    httpAdapter.setHeader(response, 'preference-applied', 'respond-async');
    httpAdapter.reply(response, value.body, 202);
  }
}

/** Writes an Observable of AG-UI events or frames as an event stream, and any other result as JSON. */
export function AguiReply(): MethodDecorator {
  return (target, key, descriptor) => {
    const handler = descriptor.value as (...args: unknown[]) => unknown;
    // Claims the response, through a parameter that the handler does not have.
    const parameters = (Reflect.getMetadata('design:paramtypes', target, key) as unknown[] | undefined) ?? [];
    Res()(target, key, Math.max(parameters.length, handler.length));
    UseInterceptors(ReplyInterceptor)(target, key, descriptor);
  };
}
