import type { Type } from '@nestjs/common';
import type { AguiAdapter } from '../../../../src/index.js';
import type { ModelReply, ModelRequest, WireFormat } from '../provider/index.js';
import type { ContractExtra, ContractFeature } from './features.js';

export type WireFormatName = 'openai-responses' | 'openai-chat' | 'anthropic' | 'gemini';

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
  /** Which of the fixture's `wireFormats` the agents' model must speak. A fixture that lists none can ignore it. */
  readonly format: WireFormatName;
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
  /** Every case runs on the first, and the cases that depend on the wire run on the others too. See `kit.format`. */
  wireFormats?: readonly WireFormatName[];
  /** Needed if the framework speaks none of the mock provider's own formats. */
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
  /**
   * For `typedResult`: the `main` agent, whose output is an object with the string `answer`.
   * The model writes it as JSON text, unless `reply` says how the framework wants it.
   */
  typed?: { build: AgentBuilder; reply?: (value: { answer: string }, request: ModelRequest) => ModelReply };
  /** The `main` agent with the provider's own search and image tools, if the framework must be told of them. */
  hosted?: AgentBuilder;
  /** What the framework cannot do, and why. The adapter's capabilities must say `false` for each. */
  unsupported?: Partial<Record<ContractFeature, string>>;
  /** The further checks that the adapter passes. `contractExtras` is all of them. */
  extras?: readonly ContractExtra[];
  /** What the framework or its provider package loses on one wire format, and why. Those cases are left out there. */
  gaps?: Partial<Record<WireFormatName, Partial<Record<ContractFeature | ContractExtra, string>>>>;
}
