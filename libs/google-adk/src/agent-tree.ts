import {
  isLlmAgent,
  isLoopAgent,
  isParallelAgent,
  isSequentialAgent,
  requiresUserInput,
  type BaseAgent,
  type BaseNode,
  type Event,
  type InvocationContext,
} from '@google/adk';
import type { DurableOutput } from './durable-output.js';
import { runAs, viewOf } from './internals.js';

/** Unwinds a sequence or a loop, which would otherwise go on to its next agent. */
class Paused extends Error {}

const isOrdered = (agent: unknown): boolean => isSequentialAgent(agent) || isLoopAgent(agent);
export const isBuiltIn = (agent: unknown): boolean => isOrdered(agent) || isParallelAgent(agent) || isLlmAgent(agent);
export const namesBelow = ({ subAgents }: BaseAgent): string[] =>
  subAgents.flatMap((each) => [each.name, ...namesBelow(each)]);

/** Hears of the agents and nodes that run as steps. */
export interface Steps {
  /** Present in the served tree of a durable run. */
  readonly recorded?: DurableOutput;
  startStep(step: BaseNode): void;
  finishStep(step: BaseNode): void;
}

/**
 * One run's view of a tree of agents, which runs share and so must stay unchanged. It reports the sub-agents of
 * workflow agents as steps, stops at a pause and resumes there: ADK has no hook for the first and does neither of the others.
 */
export class AgentTree {
  readonly root: BaseAgent;
  /** The steps that are done, for a resume to skip. */
  readonly finished = new Set<string>();
  private readonly skipped: Set<string>;
  private entered = false;

  constructor(
    root: BaseAgent,
    private readonly steps: Steps,
    /** The agents that paused. */
    private readonly waiting: Set<string | undefined>,
    finished: string[] = [],
  ) {
    this.skipped = new Set(finished);
    this.root = viewOf(root, root.parentAgent, (...call) => this.run(...call));
  }

  private run(agent: BaseAgent, view: BaseAgent, context: InvocationContext): AsyncGenerator<Event, void, void> {
    // The runner starts at whichever agent it thinks spoke last.
    const restart = !this.entered && this.waiting.size > 0;
    this.entered = true;
    if (restart) return this.root.runAsync(context);
    const isStep = view.parentAgent !== undefined && !isLlmAgent(view.parentAgent);
    return isStep ? this.step(agent, view, context) : this.body(agent, view, context);
  }

  private body(agent: BaseAgent, view: BaseAgent, context: InvocationContext): AsyncGenerator<Event, void, void> {
    if (isLlmAgent(agent)) {
      const waits = (each: BaseAgent): boolean =>
        [each.name, ...namesBelow(each)].some((name) => this.waiting.has(name));
      const target = this.waiting.delete(agent.name) ? undefined : view.subAgents.find(waits);
      return target ? target.runAsync(context) : runAs(agent, view, context);
    }
    return this.untilPaused(agent, view, context);
  }

  private async *untilPaused(
    agent: BaseAgent,
    view: BaseAgent,
    context: InvocationContext,
  ): AsyncGenerator<Event, void, void> {
    // A class of the app's own may have private fields, which a view lacks, and keeps its own hold on its sub-agents.
    const builtIn = isBuiltIn(agent);
    try {
      for await (const event of builtIn ? runAs(agent, view, context) : agent.runAsync(context)) {
        yield event;
        if (!builtIn && requiresUserInput(event)) return;
      }
    } catch (error) {
      if (!(error instanceof Paused)) throw error;
    }
  }

  private async *step(
    agent: BaseAgent,
    view: BaseAgent,
    context: InvocationContext,
  ): AsyncGenerator<Event, void, void> {
    const { name, parentAgent: parent } = view;
    if (isLoopAgent(parent) && parent.subAgents[0] === view)
      for (const each of namesBelow(parent)) this.finished.delete(each);
    if (this.skipped.delete(name)) {
      for (const each of namesBelow(view)) this.skipped.delete(each);
      this.finished.add(name);
      return;
    }

    const visit = await this.steps.recorded?.startStep(agent, context);
    if (visit?.replay) {
      yield* visit.replay;
      this.finished.add(name);
      return;
    }

    let paused = false;
    this.steps.startStep(agent);
    for await (const event of this.body(agent, view, context)) {
      paused ||= !event.partial && requiresUserInput(event);
      yield event;
    }
    this.steps.finishStep(agent);
    await visit?.end(!paused);
    if (!paused) this.finished.add(name);
    else if (isOrdered(parent)) throw new Paused();
  }
}
