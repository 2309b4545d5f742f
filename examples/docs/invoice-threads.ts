import { Controller, Get, Injectable, Param, Post, UseGuards } from '@nestjs/common';
import type { CanActivate, ExecutionContext } from '@nestjs/common';
import { AguiAgent, AguiGuarded, AguiReply, AguiService, Caller, JsonBody } from 'nestjs-agui';
import type { AguiCaller, AguiFrame, AguiRun, AguiUser, ThreadList } from 'nestjs-agui';
import type { Observable } from 'rxjs';
import { z } from 'zod';

@AguiAgent({ name: 'payables' })
export class PayablesAgent {
  constructor(private readonly agui: AguiService) {}

  async run(run: AguiRun): Promise<string> {
    await this.agui.setThreadMetadata(run, run.threadId, { supplier: 'acme' });
    return JSON.stringify({ account: 'Supplies', total: 120 });
  }
}

@Injectable()
class StaffGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    return context.switchToHttp().getRequest<{ user: AguiUser }>().user.tenant === 'staff';
  }
}

@Controller('invoices')
@AguiGuarded()
export class InvoiceThreadsController {
  constructor(private readonly agui: AguiService) {}

  @Post(':id/chat')
  @AguiReply()
  chat(@Caller() caller: AguiCaller, @Param('id') id: string, @JsonBody() input: unknown): Observable<AguiFrame> {
    return this.agui.run(caller, 'payables', input, { metadata: { invoice: id } });
  }

  @Get(':id/threads')
  threads(@Caller() caller: AguiCaller, @Param('id') id: string): Promise<ThreadList> {
    return this.agui.listThreads(caller, { metadata: { invoice: id } });
  }

  @Post(':id/book')
  @UseGuards(StaffGuard)
  async book(@Caller() caller: AguiCaller, @Param('id') id: string): Promise<string> {
    const schema = z.object({ account: z.string(), total: z.number() });
    const turn = await this.agui.invoke(caller, 'payables', `Book invoice ${id}.`, { schema });
    if (turn.status === 'interrupted') return `Waiting in thread ${turn.threadId}`;
    return `Booked ${turn.result.total.toFixed(2)} to ${turn.result.account}`;
  }
}
