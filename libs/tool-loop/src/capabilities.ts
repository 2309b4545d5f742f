import type { AgentCapabilities } from '@ag-ui/core';

export const toolLoopCapabilities: AgentCapabilities = {
  transport: { streaming: true },
  tools: { supported: true, parallelCalls: true, clientProvided: true },
  reasoning: { supported: true, streaming: true, encrypted: true },
  multimodal: { input: { image: true, pdf: true } },
  multiAgent: { supported: true, delegation: true, handoffs: false },
  humanInTheLoop: { supported: true, approvals: true, interrupts: true, approveWithEdits: true },
  custom: { streamedArguments: true, usage: true, nativeApprovals: true, nestedApprovals: true },
};
