import { SetMetadata, VersioningType, type INestApplication } from '@nestjs/common';
import helmet from 'helmet';
import { AguiPlaygroundModule } from 'nestjs-agui/playground';
import { map } from 'rxjs';
import { startApp, type TestApp } from '../support/app.js';
import { chatProviders } from '../support/chat-agents.js';
import { usePlayground } from './support/playground.js';

const open = usePlayground();
let app: TestApp | undefined;
afterEach(async () => {
  await app?.close();
  app = undefined;
});

/** An app with everything that tends to get in a page's way. */
function harden(nest: INestApplication) {
  nest.setGlobalPrefix('api');
  nest.enableVersioning({ type: VersioningType.URI, defaultVersion: '1' });
  nest.use(helmet());
  nest.useGlobalInterceptors({ intercept: (_, next) => next.handle().pipe(map((data) => ({ data }))) });
  nest.useGlobalGuards({
    canActivate: (context) =>
      Reflect.getMetadata('public', context.getClass()) ||
      'authorization' in context.switchToHttp().getRequest().headers,
  });
}

describe('hosting the playground', () => {
  it.each([
    ['Express', false, 'dev/chat/?from=bookmark'],
    ['Fastify', true, 'dev/chat'],
  ])('works on %s under prefixes, a version, helmet and a global guard', async (_, fastify, address) => {
    const title = 'Orders </title> & "chat"';
    const playground = AguiPlaygroundModule.forRoot({
      path: '/dev/chat/',
      title,
      controllerDecorators: [SetMetadata('public', true)],
    });
    app = await startApp({
      providers: chatProviders,
      imports: [playground],
      options: { prefix: '/ai/agents/' },
      fastify,
      configure: harden,
    });

    const url = `${app.origin}/api/v1/${address}`;
    const ui = await open(`${url}#agent=echo`);
    await ui.ask('hello', 'Turn 1: hello');
    expect(await ui.page.title()).toBe(title);

    const policy = (await fetch(url)).headers.get('content-security-policy');
    expect(policy).toContain("default-src 'none'");
    expect(policy).not.toMatch(/unsafe|https?:|\*/);
  });

  it('talks to the API that apiUrl names, on another origin', async () => {
    const api = await startApp({ providers: chatProviders, configure: (nest) => nest.enableCors() });
    try {
      app = await startApp({ providers: chatProviders, imports: [AguiPlaygroundModule.forRoot({ apiUrl: api.url })] });
      const ui = await open(`${app.origin}/agui-playground#agent=echo`);
      await ui.ask('hello', 'Turn 1: hello');
      expect((await (await api.fetch('/threads', { user: ui.user })).json()).threads).toHaveLength(1);
    } finally {
      await api.close();
    }
  });

  it("signs in with the app's cookie when the token is left empty", async () => {
    const user = (request) => /session=(\w+)/.exec(request.headers.cookie ?? '')?.[1] ?? null;
    app = await startApp({ providers: chatProviders, imports: [AguiPlaygroundModule.forRoot()], options: { user } });
    const ui = await open(`${app.origin}/agui-playground#agent=echo`, { token: null });
    await ui.page.context().addCookies([{ name: 'session', value: 'alice', url: app.origin }]);
    await ui.signIn('');
    await ui.ask('hello', 'Turn 1: hello');
  });

  it.each([
    [{ route: 'chat' }, '"route" is not an option'],
    [{ path: '/' }, 'path must be one or more plain segments'],
    [{ path: ':tenant/chat' }, 'path must be one or more plain segments'],
    [{ apiUrl: 'agui' }, 'apiUrl must start with'],
  ])('refuses the options %j', (options, message) => {
    expect(() => AguiPlaygroundModule.forRoot(options)).toThrow(message);
  });
});
