import { SetMetadata, ValidationPipe } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { AguiCopilotKitModule } from 'nestjs-agui/copilotkit';
import { apiAt, startApp, userMessage } from '../support/app.js';
import { textOf } from '../support/sse.js';
import { RefundTool, SupportAgent } from '../support/support-agent.js';

const onlyPublic = { canActivate: (context) => new Reflector().get('isPublic', context.getClass()) === true };

class NotBob {
  canActivate(context) {
    return context.switchToHttp().getRequest().headers.authorization !== 'Bearer bob';
  }
}

let app, api;
beforeAll(async () => {
  app = await startApp({
    fastify: true,
    imports: [AguiCopilotKitModule.forRoot({ controllerDecorators: [SetMetadata('isPublic', true)] })],
    providers: [SupportAgent, RefundTool],
    options: { guards: [NotBob] },
    configure: (nest) =>
      nest
        .setGlobalPrefix('api')
        .useGlobalGuards(onlyPublic)
        .useGlobalPipes(new ValidationPipe({ whitelist: true, forbidNonWhitelisted: true, transform: true })),
  });
  api = apiAt(`${app.origin}/api/copilotkit`);
});
afterAll(() => app.close());

describe('the CopilotKit runtime on Fastify, under a global prefix, guard and pipe', () => {
  it('runs, stops and lists', async () => {
    const events = await api.run('agent/support/run', { threadId: 't', messages: [userMessage('hi')] });
    expect(textOf(events)).toBe('Heard: hi.');
    expect(await api.json('/agent/support/stop/t', { body: '' })).toEqual({ stopped: false });
    expect(await api.json('/threads?agentId=support&limit=5')).toMatchObject({ threads: [{ id: 't' }] });
    expect(await api.json('', { body: { method: 'info' } })).toHaveProperty('agents.support');
  });

  it('applies the guards that AguiModule was given', async () => {
    expect((await api.fetch('/info', { user: 'bob' })).status).toBe(403);
    expect((await api.fetch('/info', { user: null })).status).toBe(401);
  });
});
