import type { AgentCapabilities, AGUIEvent } from '@ag-ui/core';
import { Get, HttpCode, Injectable, Param, Post } from '@nestjs/common';
import type { Observable } from 'rxjs';
import { Caller } from '../auth/agui.guard.js';
import type { StreamReader } from '../interfaces/stream-reader.js';
import type { AguiCaller } from '../interfaces/user.js';
import { RouteOptions } from '../config/options.js';
import { AguiService } from '../api/agui.service.js';
import type { RunOptions } from '../runs/command/run-command.js';
import { toEvents } from './events.js';
import { JsonBody } from './json-body.js';
import { QueryOf, word } from './query.js';
import { AguiReply, Reader } from './reply.interceptor.js';

const RUN_OPTIONS = { onDisconnect: word, transcript: word };

@Injectable()
export class AgentsController {
  constructor(private readonly agui: AguiService) {}

  @Get('agents')
  @AguiReply()
  async agents(@Caller() caller: AguiCaller): Promise<{ agents: string[] }> {
    return { agents: await this.agui.agents(caller) };
  }

  @Get('agents/:agent/capabilities')
  @AguiReply()
  capabilities(@Caller() caller: AguiCaller, @Param('agent') agent: string): Promise<AgentCapabilities> {
    return this.agui.capabilities(caller, agent);
  }

  @Post(':agent')
  @HttpCode(200)
  @AguiReply()
  run(
    @Caller() caller: AguiCaller,
    @Param('agent') agent: string,
    @JsonBody() input: unknown,
    @QueryOf(RUN_OPTIONS) options: RunOptions,
    @Reader() reader: StreamReader,
  ): Observable<AGUIEvent> {
    return this.agui.run(caller, agent, input, options, reader).pipe(toEvents());
  }
}

@Injectable()
export class DefaultAgentController {
  constructor(
    private readonly agui: AguiService,
    private readonly routes: RouteOptions,
  ) {}

  @Post()
  @HttpCode(200)
  @AguiReply()
  run(
    @Caller() caller: AguiCaller,
    @JsonBody() input: unknown,
    @QueryOf(RUN_OPTIONS) options: RunOptions,
    @Reader() reader: StreamReader,
  ): Observable<AGUIEvent> {
    return this.agui.run(caller, this.routes.defaultAgent!, input, options, reader).pipe(toEvents());
  }
}
