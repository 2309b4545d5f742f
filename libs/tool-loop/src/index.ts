// What the AI SDK and Mastra adapters share: both frameworks loop over tools and read the AI SDK's message format.
// This folder imports neither of them, and is not an export of the package.
export { toolLoopCapabilities } from './capabilities.js';
export { Lane, PLACEHOLDER, type Loop, type Pause, type ToolCall } from './lane.js';
export { LinkedAttachments } from './linked-attachments.js';
export { withoutParts, type LoopItem, type LoopMessage, type LoopPart } from './messages.js';
export { optionsFor, type PerRun } from './options.js';
export { runApprovedCall, streamRun } from './run.js';
export { Speaker } from './speaker.js';
export { outputValue, ToolFailure } from './tool-results.js';
