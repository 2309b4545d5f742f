import type { AGUIEvent } from '@ag-ui/core';
import { applyDecorators, Controller, Delete, Get, Param, Patch, Post, Query, type Type } from '@nestjs/common';
import type { Observable } from 'rxjs';
import {
  AguiGuarded,
  AguiReply,
  Caller,
  JsonBody,
  Reader,
  type AguiCaller,
  type StreamReader,
} from '../../../src/index.js';
import { CopilotKitRuntime } from './runtime.js';
import { SingleRoute } from './single-route.js';
import { CopilotKitThreads } from './threads.js';

export function createRuntimeController(path: string, decorators: ClassDecorator[]): Type {
  // The module's guard goes on last, so that guards among the app's decorators run before it.
  @applyDecorators(Controller(path), ...decorators, AguiGuarded())
  class CopilotKitController {
    constructor(
      private readonly runtime: CopilotKitRuntime,
      private readonly threads: CopilotKitThreads,
      private readonly singleRoute: SingleRoute,
    ) {}

    @Post()
    @AguiReply()
    dispatch(@Caller() caller: AguiCaller, @JsonBody() body: unknown, @Reader() reader: StreamReader): unknown {
      return this.singleRoute.dispatch(caller, body, reader);
    }

    @Get('info')
    @AguiReply()
    info(@Caller() caller: AguiCaller): Promise<object> {
      return this.runtime.info(caller);
    }

    @Post('agent/:agent/run')
    @AguiReply()
    run(
      @Caller() caller: AguiCaller,
      @Param('agent') agent: string,
      @JsonBody() body: unknown,
      @Reader() reader: StreamReader,
    ): Observable<AGUIEvent> {
      return this.runtime.run(caller, agent, body, reader);
    }

    @Post('agent/:agent/connect')
    @AguiReply()
    connect(
      @Caller() caller: AguiCaller,
      @JsonBody() body: unknown,
      @Reader() reader: StreamReader,
    ): Observable<AGUIEvent> {
      return this.runtime.connect(caller, body, reader);
    }

    @Post('agent/:agent/stop/:id')
    @AguiReply()
    stop(@Caller() caller: AguiCaller, @Param('id') id: string, @JsonBody() body: unknown): Promise<object> {
      return this.runtime.stop(caller, id, body);
    }

    @Get('threads')
    @AguiReply()
    list(@Caller() caller: AguiCaller, @Query() query: unknown): Promise<object> {
      return this.threads.list(caller, query);
    }

    @Get('threads/:id/messages')
    @AguiReply()
    messages(@Caller() caller: AguiCaller, @Param('id') id: string): Promise<object> {
      return this.threads.messages(caller, id);
    }

    @Get('threads/:id/events')
    @AguiReply()
    events(@Caller() caller: AguiCaller, @Param('id') id: string): Promise<object> {
      return this.threads.events(caller, id);
    }

    @Get('threads/:id/state')
    @AguiReply()
    state(@Caller() caller: AguiCaller, @Param('id') id: string): Promise<object> {
      return this.threads.state(caller, id);
    }

    @Patch('threads/:id')
    @AguiReply()
    update(@Caller() caller: AguiCaller, @Param('id') id: string, @JsonBody() body: unknown): Promise<object> {
      return this.threads.update(caller, id, body);
    }

    @Post('threads/:id/archive')
    @AguiReply()
    archive(@Caller() caller: AguiCaller, @Param('id') id: string): Promise<object> {
      return this.threads.archive(caller, id);
    }

    @Delete('threads/:id')
    @AguiReply()
    delete(@Caller() caller: AguiCaller, @Param('id') id: string): Promise<object> {
      return this.threads.delete(caller, id);
    }
  }
  return CopilotKitController;
}
