import type { Type } from '@nestjs/common';
import type { AguiAdapter } from '../../../../src/index.js';
import type { WireFormat } from '../provider/index.js';
import type { ContractFeature } from './features.js';

/** A tool to declare in the framework's own way. Its only parameter is the string `key`. */
export interface NativeTool {
  readonly name: string;
  readonly description: string;
  readonly execute: (args: { key: string }) => Promise<string>;
}

/** What a fixture builds its agents from. Each start of the app gets a new one. */
export interface FixtureKit {
  /** The mock provider: `url` is the base URL for an OpenAI client. Switch the client's retries off. */
  readonly provider: { readonly origin: string; readonly url: string };
  /** The system prompt of each agent. The scripted model tells the agents apart by them. */
  readonly instructions: { readonly main: string; readonly specialist: string; readonly researcher: string };
  readonly lookup: NativeTool;
  /** Declare it as needing the framework's own approval. */
  readonly wire: NativeTool;
  /** Registers work for when the app closes. */
  onClose(cleanUp: () => unknown): void;
}

/** Returns what `create` would. It is built once per start of the app and shared by all runs. */
export type AgentBuilder = (kit: FixtureKit) => unknown;

export interface ScriptedCall {
  name: string;
  args?: unknown;
}

export interface AdapterFixture {
  /** The framework's name in reports. */
  name: string;
  adapter: Type<AguiAdapter>;
  /** The `options` of `@AguiAgent`. */
  options?: unknown;
  /** Needed if the framework speaks neither of OpenAI's formats. */
  formats?: WireFormat[];
  /** The `main` agent with the tool `lookup`. */
  plain: AgentBuilder;
  /** The `main` agent with `lookup`, and `wire` behind the framework's own approval. */
  nativeApproval?: AgentBuilder;
  /** The `main` agent, which hands over to `specialist` when the model makes `call`. */
  handoff?: { build: AgentBuilder; call: ScriptedCall };
  /**
   * The `main` agent, which gives a task to an agent named `researcher` when the model makes `call(task)`.
   * The researcher has `lookup` and, unless `nestedApprovals` is unsupported, `wire` behind an approval.
   */
  subagent?: { build: AgentBuilder; call(task: string): ScriptedCall };
  /** What the framework cannot do, and why. The adapter's capabilities must say `false` for each. */
  unsupported?: Partial<Record<ContractFeature, string>>;
}
