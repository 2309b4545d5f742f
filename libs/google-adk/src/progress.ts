import type { AguiRun } from '../../../src/index.js';

/** The runs with work that a new start would repeat. Kept apart, since the adapter's class must load without ADK. */
export const runsWithProgress = new WeakSet<AguiRun>();
