import { Module, type DynamicModule, type ModuleMetadata, type Provider, type Type } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { AgentRegistry } from './agents/agent.registry.js';
import { ProviderResolver } from './auth/provider-resolver.js';
import {
  checkOptionsSource,
  ConfigurableModule,
  GIVEN_OPTIONS,
  type OptionsSource,
} from './config/module-definition.js';
import { AguiSettings, RouteOptions, type AguiOptions } from './config/options.js';
import { resolveSettings, splitOptions } from './config/settings.js';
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
type StaticOptions = Partial<RouteOptions> & Pick<ModuleMetadata, 'imports'> & { repository?: Type<SessionRepository> };

export type AguiModuleOptions = AguiOptions & StaticOptions;
export type AguiModuleAsyncOptions = OptionsSource & StaticOptions;

const postgresRepository = (Repository: Type): Provider => ({
  provide: SessionRepository,
  inject: [AguiSettings],
  useFactory: async ({ database, timing }: AguiSettings): Promise<unknown> =>
    new Repository(await Database.open(database), timing.leaseMs),
});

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
export class AguiModule extends ConfigurableModule {
  static override forRoot(options: AguiModuleOptions): DynamicModule {
    const [routes, { imports, ...rest }] = splitOptions(options ?? {});
    return this.forRootAsync(Object.assign(routes, { imports, useFactory: () => rest }));
  }

  static override forRootAsync(options: AguiModuleAsyncOptions): DynamicModule {
    const [routes, source] = splitOptions(options);
    checkOptionsSource(source);
    const { imports, providers = [] } = super.forRootAsync(source);
    const repository = routes.repository ?? PostgresRepository;
    const usesDatabase = repository === PostgresRepository || repository.prototype instanceof PostgresRepository;
    const settings = (given: AguiOptions): AguiSettings => resolveSettings(given, routes, usesDatabase);
    return {
      module: AguiModule,
      global: true,
      imports,
      controllers: controllersFor(routes),
      providers: [
        ...providers,
        { provide: RouteOptions, useValue: routes },
        { provide: AguiSettings, useFactory: settings, inject: [GIVEN_OPTIONS] },
        usesDatabase ? postgresRepository(repository) : { provide: SessionRepository, useClass: repository },
      ],
      exports: [RouteOptions, AguiSettings, SessionRepository],
    };
  }
}
