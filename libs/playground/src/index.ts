export { AguiPlaygroundModule } from './playground.module.js';
export type { AguiPlaygroundOptions } from './playground.options.js';
