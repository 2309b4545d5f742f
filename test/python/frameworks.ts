import type { ContractFeature, ModelReply } from 'nestjs-agui/testing';

export interface Framework {
  /** Its row in the fidelity table. */
  name: string;
  /** Its folder in examples/python, and its agent's name. */
  example: string;
  /** How the model gives its last word. */
  answer(text: string): ModelReply;
  unsupported: Partial<Record<ContractFeature, string>>;
}

const oneAgent = 'The example serves one agent.';
const singleAgent = { handoffs: oneAgent, subagents: oneAgent, nestedApprovals: oneAgent };
const chatFormat = 'The example uses Chat Completions, which has no signatures.';
const ownToolsOnly = 'A smolagents run cannot pause at a call, so the bridge offers the model only its own tools.';
const textOnly = 'The bridge passes only the text of a message.';

export const frameworks: Framework[] = [
  {
    name: 'Pydantic AI',
    example: 'pydantic-ai',
    answer: (text) => ({ text }),
    unsupported: {
      ...singleAgent,
      signatures: 'It strips the ids of reasoning items from a transcript, and then replays them to OpenAI as text.',
    },
  },
  {
    name: 'CrewAI',
    example: 'crewai',
    answer: (text) => ({ text }),
    unsupported: {
      ...singleAgent,
      signatures: chatFormat,
      documents: 'Its endpoint hands a PDF to the model as an image.',
      usage: 'Its endpoint reports no usage.',
      nativeApprovals: 'The example has no approval of its own.',
    },
  },
  {
    name: 'smolagents',
    example: 'smolagents',
    answer: (answer) => ({ calls: [{ name: 'final_answer', args: { answer } }] }),
    unsupported: {
      ...singleAgent,
      reasoning: 'Its stream has no reasoning.',
      signatures: chatFormat,
      streamedArguments: 'The bridge sends a call when smolagents is about to run it.',
      images: textOnly,
      documents: textOnly,
      serverTools: ownToolsOnly,
      frontendTools: ownToolsOnly,
      approvals: ownToolsOnly,
      nativeApprovals: 'smolagents has none.',
    },
  },
];
