import { Module, type DynamicModule, type ModuleMetadata, type Provider, type Type } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { AgentRegistry } from './agents/agent.registry.js';
import { InterceptorsService } from './agents/interceptors.service.js';
import { AguiService } from './api/agui.service.js';
import { Invoker } from './api/invocation.js';
import { ProviderResolver } from './auth/provider-resolver.js';
import { BlobBytes } from './blobs/blob-bytes.js';
import { BlobsService } from './blobs/blobs.service.js';
import {
  checkOptionsSource,
  ConfigurableModule,
  GIVEN_OPTIONS,
  type OptionsSource,
} from './config/module-definition.js';
import { AguiSettings, RouteOptions, type AguiOptions } from './config/options.js';
import { resolveSettings, splitOptions } from './config/settings.js';
import { BranchReader } from './history/branch-reader.js';
import { ThreadCache } from './history/thread-cache.js';
import { BodyGate } from './http/body-gate.js';
import { controllersFor } from './http/controllers.js';
import { OpenStreams } from './http/open-streams.js';
import { MemoryBudget } from './memory/memory-budget.js';
import { ActiveRuns } from './runs/active/active-runs.js';
import { RunQueue } from './runs/active/run-queue.js';
import { RunRequestValidator } from './runs/command/run-request.validator.js';
import { ContinuationLoader } from './runs/execution/continuation.js';
import { RunContinuer } from './runs/execution/run-continuer.js';
import { RunPreparer } from './runs/execution/run-preparer.js';
import { RunExecutor } from './runs/execution/run.executor.js';
import { TitlesService } from './runs/execution/titles.service.js';
import { MaintenanceService } from './runs/maintenance/maintenance.service.js';
import { RecoveryService } from './runs/maintenance/recovery.service.js';
import { QueuedRunsService } from './runs/queued-runs.service.js';
import { RunsService } from './runs/runs.service.js';
import { RunFollower } from './runs/streaming/run-follower.js';
import { ThreadStreams } from './runs/streaming/thread-streams.js';
import { Database } from './sessions/postgres/database.js';
import { PostgresRepository } from './sessions/postgres/postgres.repository.js';
import { SessionRepository } from './sessions/session.repository.js';
import { ApprovalViews } from './threads/approval-views.js';
import { ApprovalsService } from './threads/approvals.service.js';
import { AttachmentsService } from './threads/attachments.service.js';
import { PrivacyService } from './threads/privacy.service.js';
import { ThreadsService } from './threads/threads.service.js';

/** `imports` are for the classes that the module creates itself, and for `inject`. */
type StaticOptions = Partial<RouteOptions> & Pick<ModuleMetadata, 'imports'> & { repository?: Type<SessionRepository> };

export type AguiModuleOptions = AguiOptions & StaticOptions;
export type AguiModuleAsyncOptions = OptionsSource & StaticOptions;

const DATABASE: Provider = {
  provide: Database,
  inject: [AguiSettings],
  useFactory: async (settings: AguiSettings) => {
    const database = await Database.open(settings.database, settings.encryption);
    // No other process can open an embedded database, so none needs to hear that the key is still in use.
    const intervalMs = settings.database.embedded ? undefined : settings.timing.leaseMs;
    await database.keys.register(intervalMs).catch(async (error: unknown) => {
      await database.close();
      throw error;
    });
    return database;
  },
};

const FOR_WORKERS = [
  ActiveRuns,
  AgentRegistry,
  ApprovalViews,
  QueuedRunsService,
  RecoveryService,
  RunContinuer,
  RunExecutor,
  RunRequestValidator,
  RunsService,
];

@Module({
  imports: [DiscoveryModule],
  providers: [
    ActiveRuns,
    AgentRegistry,
    AguiService,
    ApprovalsService,
    ApprovalViews,
    AttachmentsService,
    BlobBytes,
    BlobsService,
    BodyGate,
    BranchReader,
    ContinuationLoader,
    InterceptorsService,
    Invoker,
    MaintenanceService,
    MemoryBudget,
    OpenStreams,
    PrivacyService,
    ProviderResolver,
    QueuedRunsService,
    RecoveryService,
    RunContinuer,
    RunExecutor,
    RunFollower,
    RunPreparer,
    RunQueue,
    RunRequestValidator,
    RunsService,
    ThreadCache,
    ThreadsService,
    ThreadStreams,
    TitlesService,
  ],
  exports: [AguiService, MemoryBudget, OpenStreams, ProviderResolver, ...FOR_WORKERS],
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
        ...(usesDatabase ? [DATABASE] : []),
        { provide: SessionRepository, useClass: repository },
      ],
      exports: [RouteOptions, AguiSettings, SessionRepository, ...(usesDatabase ? [Database] : [])],
    };
  }
}
