import { Get, HttpCode, Injectable, Param, Post } from '@nestjs/common';
import { AguiService } from '../api/agui.service.js';
import { Caller } from '../auth/agui.guard.js';
import type { AguiCaller } from '../interfaces/user.js';
import type { ApprovalAnswer, ApprovalList, ApprovalListQuery, ApprovalView } from '../protocol/views.js';
import { JsonBody } from './json-body.js';
import { count, QueryOf, text, word } from './query.js';
import { AguiReply } from './reply.interceptor.js';

@Injectable()
export class ApprovalsController {
  constructor(private readonly agui: AguiService) {}

  @Get('approvals')
  @AguiReply()
  listApprovals(
    @Caller() caller: AguiCaller,
    @QueryOf({ status: word, limit: count, cursor: text }) query: ApprovalListQuery,
  ): Promise<ApprovalList> {
    return this.agui.listApprovals(caller, query);
  }

  @Get('approvals/:id')
  @AguiReply()
  getApproval(@Caller() caller: AguiCaller, @Param('id') id: string): Promise<ApprovalView> {
    return this.agui.getApproval(caller, id);
  }

  @Post('approvals/:id')
  @HttpCode(200)
  @AguiReply()
  decideApproval(
    @Caller() caller: AguiCaller,
    @Param('id') id: string,
    @JsonBody() answer: ApprovalAnswer,
  ): Promise<ApprovalView> {
    return this.agui.decideApproval(caller, id, answer);
  }
}
