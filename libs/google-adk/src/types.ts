import type { BaseAgent, Event, RunConfig, RunnerConfig, Workflow } from '@google/adk';
import type { AdapterContext } from '../../../src/index.js';
import type { RecordedWork } from './replay-log.js';

export type GoogleAdkAgent = BaseAgent | Workflow;

export interface GoogleAdkOptions extends Pick<
  RunnerConfig,
  'artifactService' | 'credentialService' | 'memoryService' | 'plugins'
> {
  /** ADK's run settings, such as `maxLlmCalls`. Replies are streamed unless `streamingMode` says otherwise. */
  runConfig?: Omit<RunConfig, 'pauseOnToolCalls'>;
}

export type Content = NonNullable<Event['content']>;
export type Part = NonNullable<Content['parts']>[number];
export type FunctionCall = NonNullable<Part['functionCall']>;

/** What one run added to the session. */
export interface AdkItem {
  /** The name of the root agent. Events of another tree would read as a stranger's. */
  root: string;
  events: Event[];
  /** After a pause: the sub-agents of workflow agents that must not run again. */
  finished?: string[];
  /** Only on a run's last item, which has no events. */
  carried?: Carried;
  /** Only in a checkpoint of a durable run. Such an item has no events. */
  progress?: Progress;
  /** The id of the progress whose work these events include. */
  includes?: string;
}

/** How far a durable run has come. */
export interface Progress {
  /** The same in every attempt, unless the module starts the agent again with less history. */
  id: string;
  runId: string;
  work: RecordedWork;
  calls: [id: string, name: string, isAnswered: boolean][];
  /** The calls inside the tools that are at work. Nothing would come back to them. */
  abandoned: string[];
  hasReadInput: boolean;
}

/** What the session goes on with, also when the events that it came from have left the model's window. */
export interface Carried {
  state: Record<string, unknown>;
  /** The author of the newest event that is not the user's. */
  speaker?: string;
}

export type AdkContext = AdapterContext<AdkItem, GoogleAdkOptions>;
