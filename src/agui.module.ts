import { Module, type DynamicModule, type FactoryProvider, type ModuleMetadata, type Provider } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { AgentRegistry } from './agents/agent.registry.js';
import { ProviderResolver } from './auth/provider-resolver.js';
import { AguiSettings, RouteOptions, type AguiOptions } from './config/options.js';
import { failBoot, resolveSettings, splitOptions } from './config/settings.js';
import { BodyGate } from './http/body-gate.js';
import { controllersFor } from './http/controllers.js';
import { OpenStreams } from './http/open-streams.js';
import { Admission } from './runs/admission/admission.js';
import { WaitingRoom } from './runs/admission/waiting-room.js';
import { AguiService } from './runs/agui.service.js';
import { LiveRuns } from './runs/execution/live-runs.js';
import { Housekeeping } from './runs/housekeeping.js';
import { ThreadCache } from './runs/planning/thread-cache.js';
import { Recovery } from './runs/recovery.js';
import { RunFollower } from './runs/run-follower.js';
import { RunRequests } from './runs/admission/run-requests.js';
import { BranchReader } from './runs/threads/branch-reader.js';
import { DataDuties } from './runs/threads/data-duties.js';
import { ThreadStreams } from './runs/threads/thread-streams.js';
import { Threads } from './runs/threads/threads.js';
import { Database } from './sessions/postgres/database.js';
import { PostgresRepository } from './sessions/postgres/postgres.repository.js';
import { SessionRepository } from './sessions/session.repository.js';

/** `imports` are for the classes that the module creates itself, and for `inject`. */
type StaticOptions = Partial<RouteOptions> & Pick<ModuleMetadata, 'imports'>;

export type AguiModuleOptions = AguiOptions & StaticOptions;
export type AguiModuleAsyncOptions = Pick<FactoryProvider<AguiOptions>, 'useFactory' | 'inject'> & StaticOptions;

const POSTGRES_REPOSITORY: Provider = {
  provide: SessionRepository,
  inject: [AguiSettings],
  useFactory: async ({ database, timing }: AguiSettings) =>
    new PostgresRepository(await Database.open(database), timing.leaseMs),
};

@Module({
  imports: [DiscoveryModule],
  providers: [
    Admission,
    AgentRegistry,
    AguiService,
    BodyGate,
    BranchReader,
    DataDuties,
    Housekeeping,
    LiveRuns,
    OpenStreams,
    ProviderResolver,
    Recovery,
    RunFollower,
    RunRequests,
    ThreadCache,
    Threads,
    ThreadStreams,
    WaitingRoom,
  ],
  exports: [AguiService, OpenStreams, ProviderResolver],
})
export class AguiModule {
  static forRoot(options: AguiModuleOptions): DynamicModule {
    const [routes, { imports, ...rest }] = splitOptions(options ?? {});
    return this.assemble(routes, { imports, useFactory: () => rest });
  }

  static forRootAsync(options: AguiModuleAsyncOptions): DynamicModule {
    const [routes, { imports, useFactory, inject, ...rest }] = splitOptions(options);
    failBoot(
      Object.keys(rest).map((key) => `${key} cannot sit beside useFactory; if it is an option, return it from there`),
    );
    return this.assemble(routes, { imports, useFactory, inject });
  }

  private static assemble(
    routes: RouteOptions,
    { imports, useFactory, inject }: AguiModuleAsyncOptions,
  ): DynamicModule {
    const settings = async (...injected: unknown[]): Promise<AguiSettings> =>
      resolveSettings(await useFactory(...injected), routes);
    return {
      module: AguiModule,
      global: true,
      imports,
      controllers: controllersFor(routes),
      providers: [
        { provide: RouteOptions, useValue: routes },
        { provide: AguiSettings, useFactory: settings, inject },
        routes.repository ? { provide: SessionRepository, useClass: routes.repository } : POSTGRES_REPOSITORY,
      ],
      exports: [RouteOptions, AguiSettings, SessionRepository],
    };
  }
}
