export { OnAguiApprovalRequested, type AguiApprovalRequested } from './approvals/approval-requested.decorator.js';
export { OnAguiRunEnded, type AguiRunEnded } from './endings/run-ended.decorator.js';
export type { AguiSchedule, ScheduleOptions } from './schedules/schedule.js';
export { AguiWorkersModule, type AguiWorkersAsyncOptions } from './workers.module.js';
export type { AguiWorkersOptions } from './workers.options.js';
export { AguiWorkers, type BackgroundOptions } from './workers.service.js';
