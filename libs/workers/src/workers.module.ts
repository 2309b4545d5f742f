import { ConfigurableModuleBuilder, Module, type ConfigurableModuleAsyncOptions } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { JobQueue } from '../../../src/runs/command/job-queue.js';
import { Database } from '../../../src/sessions/postgres/database.js';
import { ApprovalHandlers } from './approvals/approval-handlers.js';
import { ApprovalQueue } from './approvals/approval-queue.js';
import { ApprovalWorker } from './approvals/approval.worker.js';
import { DecisionRunner } from './approvals/decision-runner.js';
import { EndingHandlers } from './endings/ending-handlers.js';
import { EndingStore } from './endings/ending.store.js';
import { EndingWorker } from './endings/ending.worker.js';
import { Jobs } from './jobs/jobs.js';
import { ContinuationWorker } from './runs/continuation.worker.js';
import { PostgresJobQueue } from './runs/postgres-job-queue.js';
import { QueuedRunStore } from './runs/queued-run.store.js';
import { QueuedRunWorker } from './runs/queued-run.worker.js';
import { UserLoader } from './runs/user-loader.js';
import { ScheduleStore } from './schedules/schedule.store.js';
import { SchedulesService } from './schedules/schedules.service.js';
import { WorkLoop } from './work-loop.js';
import { resolveWorkerSettings, WorkerSettings, type AguiWorkersOptions } from './workers.options.js';
import { AguiWorkers } from './workers.service.js';

export type AguiWorkersAsyncOptions = ConfigurableModuleAsyncOptions<AguiWorkersOptions, 'createWorkersOptions'>;

const { ConfigurableModuleClass, MODULE_OPTIONS_TOKEN } = new ConfigurableModuleBuilder<AguiWorkersOptions>({
  moduleName: 'AguiWorkers',
})
  .setClassMethodName('forRoot')
  .setFactoryMethodName('createWorkersOptions')
  // Global, since AguiModule looks for the queue.
  .setExtras({}, (definition) => ({ ...definition, global: true }))
  .build();

/** Background runs, durable runs, schedules, and handlers for the ends of runs. Import it beside `AguiModule`. */
@Module({
  imports: [DiscoveryModule],
  providers: [
    { provide: WorkerSettings, useFactory: resolveWorkerSettings, inject: [MODULE_OPTIONS_TOKEN] },
    {
      provide: Jobs,
      useFactory: (settings: WorkerSettings, database?: Database) => Jobs.open(settings, database),
      inject: [WorkerSettings, { token: Database, optional: true }],
    },
    { provide: JobQueue, useExisting: PostgresJobQueue },
    AguiWorkers,
    ApprovalHandlers,
    ApprovalQueue,
    ApprovalWorker,
    ContinuationWorker,
    DecisionRunner,
    EndingHandlers,
    EndingStore,
    EndingWorker,
    PostgresJobQueue,
    QueuedRunStore,
    QueuedRunWorker,
    SchedulesService,
    ScheduleStore,
    UserLoader,
    WorkLoop,
  ],
  exports: [AguiWorkers, JobQueue],
})
export class AguiWorkersModule extends ConfigurableModuleClass {}
