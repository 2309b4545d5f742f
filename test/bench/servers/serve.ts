import { Module, type ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { AguiModule, type AguiOptions } from 'nestjs-agui';
import { announce, userOf } from './script.js';

/** Serves the agents with the module's default settings. */
export async function serve({ imports = [], ...metadata }: ModuleMetadata, options: AguiOptions = {}) {
  const { DATABASE, DELTA_WAIT_MS, ENCRYPTION_KEY, HOST } = process.env;
  const database = DATABASE!.startsWith('postgres:') ? { url: DATABASE, migrate: true } : { embedded: DATABASE };
  const encryption = ENCRYPTION_KEY ? { keys: { bench: ENCRYPTION_KEY }, current: 'bench' } : undefined;
  const timing = DELTA_WAIT_MS ? { deltaWaitMs: Number(DELTA_WAIT_MS) } : undefined;

  @Module({
    imports: [
      AguiModule.forRoot({ authoriser: { authorise: userOf }, database, encryption, timing, ...options }),
      ...imports,
    ],
    ...metadata,
  })
  class BenchModule {}

  const host =
    HOST === 'fastify'
      ? new (await import('@nestjs/platform-fastify')).FastifyAdapter()
      : new (await import('@nestjs/platform-express')).ExpressAdapter();
  const app = await NestFactory.create(BenchModule, host, { logger: ['error', 'warn'] });
  if (process.env.SHUTDOWN_HOOKS) app.enableShutdownHooks(['SIGTERM']);
  await app.listen(0, '127.0.0.1');
  // The next start would otherwise wait for the embedded database's lock to go stale.
  announce(new URL(await app.getUrl()).port, database.embedded ? () => app.close() : undefined);
}
