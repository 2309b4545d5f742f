import { Inject, Injectable, Module } from '@nestjs/common';
import { ConfigModule } from '@nestjs/config';
import { REQUEST } from '@nestjs/core';
import { PassportStrategy } from '@nestjs/passport';
import { Test } from '@nestjs/testing';
import { SignJWT } from 'jose';
import { AguiAgent, aguiConfig, AguiModule, AguiTool } from 'nestjs-agui';
import { ExtractJwt, Strategy } from 'passport-jwt';
import { SessionGuard, withCookies, withPassport } from '../../examples/docs/identity.js';
import { Users } from '../../examples/docs/services.js';
import { optionsFromEnvironment } from '../../src/config/environment.js';
import { apiAt, startApp, userMessage } from '../support/app.js';
import { freshDatabase } from '../support/database.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { textOf } from '../support/sse.js';

const { provider: Echo } = scriptedAgent();
const whoami = scriptedAgent();
whoami.script = ({ user }) => `${user.tenant}/${user.id}`;

@AguiAgent({ name: 'hollow' })
class HollowAgent {}

class StateClash {
  @AguiTool({ name: 'get_agui_state', description: '' })
  read() {}
}

const withEnvironment = async (variables: Record<string, string>, work: () => Promise<unknown>) => {
  const before = process.env;
  process.env = { ...before, ...variables };
  await work().finally(() => (process.env = before));
};

describe('the boot stops, and names the fix, for', () => {
  test.each<[string, object, RegExp]>([
    ['no way to a user', { authoriser: undefined }, /set either authoriser .* or user/],
    ['a misspelt key', { whenbusy: 'reject' }, /whenbusy is not known; use one of .*whenBusy/],
    ['a misspelt nested key', { limits: { body: 1 } }, /limits\.body is not known; use one of bodyBytes/],
    ['a bad value', { state: true, onDisconnect: 'never' }, /state must be an object[^]*onDisconnect must be one of/],
    ['two databases', { database: { url: 'postgres://', embedded: 'x' } }, /only one of/],
    [
      'an unknown agent',
      { clientTools: { enabled: true, agents: ['agnet'] } },
      /clientTools.agents names "agnet", which is not one of: agent/,
    ],
    ['an unexposed default agent', { agents: [], defaultAgent: 'agent' }, /defaultAgent names "agent"/],
  ])('%s', (_, options, message) => expect(startApp({ providers: [Echo], options })).rejects.toThrow(message));

  test.each<[string, any[], RegExp]>([
    ['a duplicate agent', [Echo, whoami.provider], /repeats the name "agent"/],
    ['an agent that cannot run', [HollowAgent], /HollowAgent needs a run\(run\) method/],
    ['a tool class without tools', [scriptedAgent({ tools: [Users] }).provider], /Users, which has no @AguiTool/],
    ['two tools of one name', [scriptedAgent({ tools: [StateClash] }).provider], /two tools named get_agui_state/],
  ])('%s', (_, providers, message) =>
    expect(startApp({ providers, options: { state: { enabled: true } } })).rejects.toThrow(message),
  );

  test('a missing URL in production', () =>
    withEnvironment({ NODE_ENV: 'production' }, () =>
      expect(startApp({ database: { url: '' } })).rejects.toThrow(/database.url is missing/),
    ));

  test('a database without the tables', () =>
    expect(startApp({ database: { ...freshDatabase(), migrate: false } })).rejects.toThrow(/npx nestjs-agui migrate/));
});

test('AGUI_* variables are read as people type them, and a bad one is named', () => {
  const typed = {
    AGUI_STATE_ENABLED: ' Yes ',
    AGUI_AGENTS: 'a, b',
    AGUI_WHEN_BUSY: 'ENQUEUE\r',
    AGUI_LIMITS_RUN_MS: '5000',
    AGUI_DATABASE_URL: '',
  };
  expect(optionsFromEnvironment(typed)).toEqual({
    state: { enabled: true },
    agents: ['a', 'b'],
    whenBusy: 'enqueue',
    limits: { runMs: 5000 },
  });
  expect(() => optionsFromEnvironment({ AGUI_LIMITS_BODY_BYTES: '48mb' })).toThrow('AGUI_LIMITS_BODY_BYTES');
});

test('forRootAsync takes the config namespace in a testing module, and creates classes with its imports', async () => {
  @Module({ providers: [Users], exports: [Users] })
  class UsersModule {}

  @Injectable()
  class Authoriser {
    constructor(
      private readonly users: Users,
      @Inject(REQUEST) private readonly request: any,
    ) {}
    authorise = async (token: string) => ({
      id: (await this.users.idForToken(token))!,
      tenant: this.request.headers['x-tenant'],
    });
  }

  await withEnvironment({ AGUI_STATE_ENABLED: 'true' }, async () => {
    const agui = AguiModule.forRootAsync({
      prefix: 'ai/v1',
      imports: [ConfigModule.forFeature(aguiConfig), UsersModule],
      inject: [aguiConfig.KEY],
      useFactory: (config) => ({ ...config, authoriser: Authoriser, database: freshDatabase() }),
    });
    const module = await Test.createTestingModule({
      imports: [agui],
      providers: [{ provide: 'named', useValue: new whoami.provider() }],
    }).compile();
    const nest = module.createNestApplication({ forceCloseConnections: true });
    await nest.listen(0, '127.0.0.1');
    try {
      const api = apiAt(`${await nest.getUrl()}/ai/v1`);
      const as = { user: 'token-1', headers: { 'x-tenant': 'shop' } };
      expect(textOf(await api.run('agent', { messages: [userMessage('x'.repeat(200_000))] }, as))).toBe('shop/user-1');
      expect((await api.json('/agents/agent/capabilities', as)).tools.items).toHaveLength(2);
    } finally {
      await nest.close();
    }
  });
});

test("Passport's user is the module's", async () => {
  const secret = 'a secret that is long enough for the algorithm';
  @Injectable()
  class JwtStrategy extends PassportStrategy(Strategy) {
    constructor() {
      super({ jwtFromRequest: ExtractJwt.fromAuthHeaderAsBearerToken(), secretOrKey: secret });
    }
    validate(payload) {
      return payload;
    }
  }
  const app = await startApp({ providers: [whoami.provider, JwtStrategy], options: withPassport });
  const token = await new SignJWT({ sub: 'ann', org: 'shop' })
    .setProtectedHeader({ alg: 'HS256' })
    .sign(new TextEncoder().encode(secret));
  try {
    expect(textOf(await app.run('agent', {}, { user: token }))).toBe('shop/ann');
    expect((await app.fetch('/agents')).status).toBe(401);
  } finally {
    await app.close();
  }
});

test('a session cookie gives the user, and nobody gets 401', async () => {
  const cookies = (request, _, next) => (
    (request.cookies = Object.fromEntries(new URLSearchParams(request.headers.cookie))),
    next()
  );
  const app = await startApp({
    providers: [whoami.provider, SessionGuard, Users],
    options: withCookies,
    configure: (nest) => nest.use(cookies),
  });
  try {
    expect(textOf(await app.run('agent', {}, { user: null, headers: { cookie: 'session=token-1' } }))).toBe(
      'undefined/user-1',
    );
    expect((await app.fetch('/agents')).status).toBe(401);
  } finally {
    await app.close();
  }
});

test('the embedded database refuses a second user, and serves the next once it is closed', async () => {
  const database = freshDatabase({ embedded: true });
  const first = await startApp({ providers: [Echo], database });
  await first.run('agent', { threadId: 't', messages: [userMessage('hi')] });
  await expect(startApp({ database })).rejects.toThrow(/Another process uses the embedded database/);
  await first.close();
  const next = await startApp({ database });
  expect((await next.json('/threads/t')).messages).toHaveLength(2);
  await next.close();
});
