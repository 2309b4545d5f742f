import type { IncomingMessage } from 'node:http';
import type { AgentCapabilities, AGUIEvent } from '@ag-ui/core';
import { Get, HttpCode, Injectable, Param, Post } from '@nestjs/common';
import type { Observable } from 'rxjs';
import { AguiService } from '../api/agui.service.js';
import { Caller } from '../auth/agui.guard.js';
import { RouteOptions } from '../config/options.js';
import type { StreamReader } from '../interfaces/stream-reader.js';
import type { AguiCaller } from '../interfaces/user.js';
import { refusal } from '../protocol/errors.js';
import type { RunOptions, StartOptions } from '../runs/command/run-command.js';
import { toEvents } from './events.js';
import { JsonBody } from './json-body.js';
import { QueryOf, text, word } from './query.js';
import { Accepted, AguiReply, Reader } from './reply.interceptor.js';

const RUN_OPTIONS = { onDisconnect: word, transcript: word, at: text };
const RESPOND_ASYNC = /(^|,)\s*respond-async\s*([,;]|$)/i;

type RunQuery = RunOptions & StartOptions;
type RunReply = Observable<AGUIEvent> | Promise<Accepted>;

/** Streams the run, or queues it for a client that prefers not to wait. */
function answer(
  agui: AguiService,
  caller: AguiCaller,
  agent: string,
  input: unknown,
  options: RunQuery,
  reader: StreamReader,
): RunReply {
  const { prefer = '' } = (caller.request as IncomingMessage).headers;
  if (prefer && RESPOND_ASYNC.test(String(prefer)))
    return agui.start(caller, agent, input, options, reader).then((ids) => new Accepted(ids));
  if (options.at !== undefined) throw refusal('invalid_input', 'at needs the header Prefer: respond-async.');
  return agui.run(caller, agent, input, options, reader).pipe(toEvents());
}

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
    @QueryOf(RUN_OPTIONS) options: RunQuery,
    @Reader() reader: StreamReader,
  ): RunReply {
    return answer(this.agui, caller, agent, input, options, reader);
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
    @QueryOf(RUN_OPTIONS) options: RunQuery,
    @Reader() reader: StreamReader,
  ): RunReply {
    return answer(this.agui, caller, this.routes.defaultAgent!, input, options, reader);
  }
}
