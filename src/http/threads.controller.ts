import type { AGUIEvent } from '@ag-ui/core';
import { Delete, Get, Headers, HttpCode, Injectable, Param, Patch, Post } from '@nestjs/common';
import type { Observable } from 'rxjs';
import { AguiService } from '../api/agui.service.js';
import { Caller } from '../auth/agui.guard.js';
import type { StreamReader } from '../interfaces/stream-reader.js';
import type { AguiCaller } from '../interfaces/user.js';
import type {
  RunSummary,
  ThreadChanges,
  ThreadList,
  ThreadListQuery,
  ThreadQuery,
  ThreadSummary,
  ThreadView,
} from '../protocol/views.js';
import { toEvents } from './events.js';
import { JsonBody } from './json-body.js';
import { count, flag, QueryGroup, QueryOf, text, word } from './query.js';
import { AguiReply, Reader } from './reply.interceptor.js';

const LIST_QUERY = { agent: text, status: word, search: text, archived: flag, limit: count, cursor: text };

@Injectable()
export class ThreadsController {
  constructor(private readonly agui: AguiService) {}

  @Get('threads')
  @AguiReply()
  listThreads(
    @Caller() caller: AguiCaller,
    @QueryOf(LIST_QUERY) query: ThreadListQuery,
    @QueryGroup('metadata') metadata: ThreadListQuery['metadata'],
  ): Promise<ThreadList> {
    return this.agui.listThreads(caller, { ...query, metadata });
  }

  @Get('threads/:threadId')
  @AguiReply()
  getThread(
    @Caller() caller: AguiCaller,
    @Param('threadId') threadId: string,
    @QueryOf({ runId: text, limit: count, cursor: text }) query: ThreadQuery,
    @Reader() reader: StreamReader,
  ): Promise<ThreadView> {
    return this.agui.getThread(caller, threadId, query, reader);
  }

  @Patch('threads/:threadId')
  @AguiReply()
  updateThread(
    @Caller() caller: AguiCaller,
    @Param('threadId') threadId: string,
    @JsonBody() changes: ThreadChanges,
  ): Promise<ThreadSummary> {
    return this.agui.updateThread(caller, threadId, changes);
  }

  @Delete('threads/:threadId')
  @HttpCode(204)
  @AguiReply()
  deleteThread(@Caller() caller: AguiCaller, @Param('threadId') threadId: string): Promise<void> {
    return this.agui.deleteThread(caller, threadId);
  }

  @Get('threads/:threadId/events')
  @AguiReply()
  threadEvents(
    @Caller() caller: AguiCaller,
    @Param('threadId') threadId: string,
    @Reader() reader: StreamReader,
  ): Observable<AGUIEvent> {
    return this.agui.threadEvents(caller, threadId, reader).pipe(toEvents());
  }

  @Get('threads/:threadId/runs')
  @AguiReply()
  async listRuns(@Caller() caller: AguiCaller, @Param('threadId') threadId: string): Promise<{ runs: RunSummary[] }> {
    return { runs: await this.agui.listRuns(caller, threadId) };
  }

  @Get('threads/:threadId/runs/:runId/events')
  @AguiReply()
  runEvents(
    @Caller() caller: AguiCaller,
    @Param('threadId') threadId: string,
    @Param('runId') runId: string,
    @Headers('last-event-id') lastEventId: string | undefined,
    @Reader() reader: StreamReader,
  ): Observable<AGUIEvent> {
    return this.agui.runEvents(caller, threadId, runId, Number(lastEventId ?? 0), reader).pipe(toEvents());
  }

  @Post('threads/:threadId/runs/:runId/stop')
  @HttpCode(200)
  @AguiReply()
  async stop(
    @Caller() caller: AguiCaller,
    @Param('threadId') threadId: string,
    @Param('runId') runId: string,
  ): Promise<{ stopped: boolean }> {
    return { stopped: await this.agui.stop(caller, threadId, runId) };
  }
}
