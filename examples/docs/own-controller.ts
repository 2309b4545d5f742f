import { EventType, type AGUIEvent } from '@ag-ui/core';
import { Controller, Param, Post, Sse } from '@nestjs/common';
import { AguiGuarded, AguiReply, AguiService, Caller, JsonBody, Reader, toEvents } from 'nestjs-agui';
import type { AguiCaller, AguiFrame, StreamReader } from 'nestjs-agui';
import { filter, type Observable } from 'rxjs';

@Controller('invoices')
@AguiGuarded()
export class InvoiceController {
  constructor(private readonly agui: AguiService) {}

  @Sse(':id/summary')
  summary(@Caller() caller: AguiCaller, @Param('id') id: string): Observable<AguiFrame> {
    const messages = [{ id: crypto.randomUUID(), role: 'user', content: `Summarise invoice ${id}.` }];
    const input = { protocolVersion: '1.0', threadId: `invoice-${id}`, runId: crypto.randomUUID(), messages };
    return this.agui.run(caller, 'support', input);
  }

  @Post('chat')
  @AguiReply()
  chat(
    @Caller() caller: AguiCaller,
    @JsonBody() input: unknown,
    @Reader() reader: StreamReader,
  ): Observable<AGUIEvent> {
    return this.agui.run(caller, 'support', input, {}, reader).pipe(
      toEvents(),
      filter((event) => event.type !== EventType.CUSTOM),
    );
  }
}
