export { AguiCopilotKitModule, type AguiCopilotKitOptions } from './copilotkit.module.js';
