import type { AgentCapabilities } from '@ag-ui/core';

type Flag = (capabilities: AgentCapabilities) => unknown;

/** What a framework may lack, and the capability that says so. The protocol has no flag for those under `custom`. */
export const contractFeatures = {
  reasoning: (c) => c.reasoning?.supported,
  signatures: (c) => c.reasoning?.encrypted,
  streamedArguments: (c) => c.custom?.streamedArguments,
  parallelCalls: (c) => c.tools?.parallelCalls,
  handoffs: (c) => c.multiAgent?.handoffs,
  subagents: (c) => c.multiAgent?.delegation,
  usage: (c) => c.custom?.usage,
  images: (c) => c.multimodal?.input?.image,
  documents: (c) => c.multimodal?.input?.pdf,
  serverTools: (c) => c.tools?.supported,
  frontendTools: (c) => c.tools?.clientProvided,
  approvals: (c) => c.humanInTheLoop?.approvals,
  nativeApprovals: (c) => c.custom?.nativeApprovals,
  nestedApprovals: (c) => c.custom?.nestedApprovals,
} satisfies Record<string, Flag>;

export type ContractFeature = keyof typeof contractFeatures;

/** What the suite checks only for a fixture that lists it in `extras`. */
export const contractExtras = [
  'truncation',
  'filtering',
  'refusals',
  'cutStreams',
  'providerErrors',
  'retryAfter',
  'typedResult',
  'textAttachments',
  'frontendErrors',
  'citations',
  'hostedCalls',
  'generatedFiles',
  'budgets',
] as const;

export type ContractExtra = (typeof contractExtras)[number];
