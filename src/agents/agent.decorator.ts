import type { AgentCapabilities } from '@ag-ui/core';
import { SetMetadata, type Type } from '@nestjs/common';
import type { HistoryOptions, WhenBusy } from '../config/options.js';
import type { AdapterContext, AguiAdapter } from '../interfaces/adapter.js';
import type { AguiOutput, AguiRun } from '../interfaces/run.js';
import type { AguiUser } from '../interfaces/user.js';

export const AGENT_METADATA = 'agui:agent';

export interface AguiAgentOptions<TOptions = unknown> {
  /** The last segment of the agent's route. */
  name: string;
  /** Shown in the agent's capabilities, to those who may use it. */
  description?: string;
  /** Without one, the class has a `run` method that yields the events itself. */
  // oxlint-disable-next-line typescript/no-explicit-any -- only the options' type matters here
  adapter?: Type<AguiAdapter<any, any, TOptions>>;
  /** Providers with `@AguiTool` methods. The agent's own such methods need no listing. */
  tools?: Type[];
  /** The framework's run options. */
  options?: NoInfer<TOptions>;
  whenBusy?: WhenBusy;
  /** Its runs continue on another replica after a crash or a deploy. Needs `AguiWorkersModule`. */
  durable?: boolean;
  /** Overrides the module's, field by field. */
  history?: Partial<HistoryOptions>;
  /** Overrides the adapter's, group by group: for instance, which attachments the model takes. */
  capabilities?: AgentCapabilities;
}

/** What an `@AguiAgent` class may have: `create` with an adapter, `run` without. */
export interface AguiAgentMethods {
  create?(run: AguiRun): unknown;
  run?(run: AguiRun, context: AdapterContext): AguiOutput | Promise<AguiOutput | string | undefined> | string;
  /** To a user who may not, the agent does not exist. */
  canAccess?(user: AguiUser): boolean | Promise<boolean>;
}

/** Serves the class as an agent. List it in the `providers` of any module. */
export function AguiAgent<TOptions>(options: AguiAgentOptions<TOptions>): ClassDecorator {
  return SetMetadata(AGENT_METADATA, options);
}
