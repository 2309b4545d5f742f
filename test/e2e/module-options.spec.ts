import { Injectable, Logger, Module } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { AguiModule, SessionRepository } from 'nestjs-agui';
import { AguiSettings, RouteOptions } from '../../src/config/options.js';
import { resolveSettings } from '../../src/config/settings.js';
import { PostgresRepository } from '../../src/sessions/postgres/postgres.repository.js';
import { startApp, tokenAuthoriser } from '../support/app.js';
import { freshDatabase } from '../support/database.js';

describe('without a database', () => {
  const before = process.env;
  const settingsIn = (NODE_ENV?: string, url?: string) => {
    process.env = { ...before, NODE_ENV };
    return resolveSettings({ authoriser: tokenAuthoriser, database: { url } }, new RouteOptions(), true);
  };
  const warnings: string[] = [];
  beforeEach(() => {
    warnings.length = 0;
    Logger.overrideLogger({ log() {}, error() {}, warn: (line) => warnings.push(line) });
  });
  afterEach(() => (process.env = before));

  test.each(['staging', 'production', 'prod'])('NODE_ENV=%s stops the boot', (name) =>
    expect(() => settingsIn(name, ' ')).toThrow(new RegExp(`database.url is missing.*"${name}"`)),
  );

  test.each([undefined, '', 'test', 'Development '])('NODE_ENV=%s gets the embedded one, and a warning', (name) => {
    expect(settingsIn(name).database.embedded).toBe('.agui');
    expect(warnings).toEqual([expect.stringContaining('database.url')]);
  });
});

describe('forRootAsync', () => {
  @Injectable()
  class Options {
    createAguiOptions = async () => ({ authoriser: tokenAuthoriser, database: freshDatabase(), rawEvents: true });
  }
  @Module({ providers: [Options], exports: [Options] })
  class OptionsModule {}

  test.each([
    ['useClass', { useClass: Options }],
    ['useExisting', { imports: [OptionsModule], useExisting: Options }],
  ])('takes %s, with route options beside it', async (_, source) => {
    const imports = [AguiModule.forRootAsync({ prefix: 'ai', ...source })];
    const module = await Test.createTestingModule({ imports }).compile();
    const found = [module.get(AguiSettings).rawEvents, module.get(RouteOptions).prefix];
    await module.close();
    expect(found).toEqual([true, 'ai']);
  });

  test.each([{}, { useClass: Options, useExisting: Options }])('needs exactly one source: %o', (source) =>
    expect(() => AguiModule.forRootAsync(source)).toThrow('one of useFactory, useClass and useExisting'),
  );
});

test('a repository takes the database option only if it extends the Postgres one', async () => {
  class Extended extends PostgresRepository {}
  const app = await startApp({ options: { repository: Extended } });
  const [repository, { status }] = [app.nest.get(SessionRepository), await app.fetch('/threads')];
  await app.close();
  expect(repository).toBeInstanceOf(Extended);
  expect(status).toBe(200);
  await expect(startApp({ options: { repository: class {} as any } })).rejects.toThrow('extends PostgresRepository');
});
