import { adapterError } from './errors.js';

export type StopCondition<TStep> = (loop: { steps: TStep[] }) => boolean | PromiseLike<boolean>;

const EMPTY_STEP = { text: '', content: [], toolCalls: [], toolResults: [], usage: {} };

/**
 * Tells a loop that ran out of steps from one that was meant to stop, as at a certain tool. The frameworks take both
 * as functions, so a limit is a condition that also holds for as many steps in which nothing happened.
 */
export class StepLimit {
  private reached = false;

  /** One stop condition in place of the agent's. The frameworks ask it only if the model has more to do. */
  watch<TStep>(conditions: StopCondition<TStep>[], mustStop: () => boolean): StopCondition<TStep> {
    return async ({ steps }) => {
      this.reached = false;
      if (mustStop()) return true;
      const met = await Promise.all(conditions.map(async (condition) => condition({ steps })));
      if (!met.includes(true)) return false;
      const empty = { steps: steps.map(() => EMPTY_STEP as TStep) };
      const limits = conditions.filter((_, index) => met[index]).map(async (condition) => condition(empty));
      this.reached = (await Promise.allSettled(limits)).every((each) => each.status === 'fulfilled' && each.value);
      return true;
    };
  }

  check(): void {
    if (this.reached) throw adapterError('max_turns', 'The model was still calling tools at the step limit.');
  }
}
