import type { ServerResponse } from 'node:http';
import type { RunAgentInput } from '@ag-ui/core';
import { Body, Controller, Headers, Module, Post, Res } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestExpressApplication } from '@nestjs/platform-express';
import { announce, reply, userOf } from './script.js';

/** Writes the same bytes as the module, as they come and once per tick. It validates nothing and stores nothing. */
@Controller()
class BareController {
  @Post('floor/scripted')
  async run(@Headers('authorization') token: string, @Body() input: RunAgentInput, @Res() response: ServerResponse) {
    userOf(token);
    response.writeHead(200, {
      'content-type': 'text/event-stream',
      'cache-control': 'no-store, no-transform',
      'x-accel-buffering': 'no',
    });
    let id = 0;
    let text = '';
    const flush = () => {
      if (!response.writableEnded) response.write(text);
      text = '';
    };
    for await (const event of reply(input, input.messages.at(-1)!.content)) {
      if (!text) process.nextTick(flush);
      text += `id: ${++id}\ndata: ${JSON.stringify(event)}\n\n`;
    }
    response.end(text);
  }
}

@Module({ controllers: [BareController] })
class BareModule {}

const app = await NestFactory.create<NestExpressApplication>(BareModule, { logger: ['error', 'warn'] });
await app.useBodyParser('json', { limit: '48mb' }).listen(0, '127.0.0.1');
announce(new URL(await app.getUrl()).port);
