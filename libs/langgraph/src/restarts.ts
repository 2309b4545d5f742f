import type { AguiRun } from '../../../src/index.js';

/** The runs whose failed attempt did something that a second attempt would do again, or lack. */
export const unrepeatable = new WeakSet<AguiRun>();
