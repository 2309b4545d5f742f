import { RunAgentInputSchema } from '@ag-ui/core/schemas';
import { Body, Controller, Headers, HttpCode, Module, RequestMethod, Sse } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestExpressApplication } from '@nestjs/platform-express';
import { from, map } from 'rxjs';
import { announce, reply, userOf } from './script.js';

/** What one writes without this package. It stores nothing and checks no event. */
@Controller()
class PlainController {
  @Sse('sse/scripted', { method: RequestMethod.POST })
  @HttpCode(200)
  run(@Headers('authorization') token: string, @Body() body: unknown) {
    userOf(token);
    const input = RunAgentInputSchema.parse(body);
    return from(reply(input, input.messages.at(-1)!.content)).pipe(map((data) => ({ data })));
  }
}

@Module({ controllers: [PlainController] })
class PlainModule {}

const app = await NestFactory.create<NestExpressApplication>(PlainModule, { logger: ['error', 'warn'] });
await app.useBodyParser('json', { limit: '48mb' }).listen(0, '127.0.0.1');
announce(new URL(await app.getUrl()).port);
