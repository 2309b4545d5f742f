import type {
  DataMessagePartProps,
  MessagePrimitive,
  ReasoningMessagePartProps,
  ToolCallMessagePartProps,
} from '@assistant-ui/react';
import { MarkdownTextPrimitive, type MarkdownTextPrimitiveProps } from '@assistant-ui/react-markdown';
import { Truck } from 'lucide-react';
import type { CallView } from 'nestjs-agui/client';
import type { ReactElement } from 'react';
import remarkGfm from 'remark-gfm';
import { ToolCallCard } from '../common/tool-call-card';

const markdown: MarkdownTextPrimitiveProps = {
  remarkPlugins: [remarkGfm],
  components: {
    a: ({ href, children }) => (
      <a href={href} target="_blank" rel="noreferrer">
        {children}
      </a>
    ),
    // An image would be fetched without a click, and a model can be tricked into putting secrets in its address.
    img: ({ src, alt }) => (
      <a href={src} target="_blank" rel="noreferrer">
        {alt || 'Image'}
      </a>
    ),
  },
};

export const parts: MessagePrimitive.Parts.Props['components'] = {
  Text: () => <MarkdownTextPrimitive className="markdown" smooth={false} {...markdown} />,
  Empty: () => null,
  Reasoning,
  tools: { Fallback: ToolCall },
  data: { by_name: { tracking: Tracking } },
};

function Reasoning({ text }: ReasoningMessagePartProps): ReactElement {
  return (
    <details className="reasoning">
      <summary>Reasoning</summary>
      <p>{text}</p>
    </details>
  );
}

function ToolCall({ toolName, argsText, result, artifact }: ToolCallMessagePartProps): ReactElement {
  const text = typeof result === 'string' ? result : undefined;
  return <ToolCallCard name={toolName} args={argsText} result={text} call={artifact as CallView} />;
}

/** The activity that the demo's `get_order` emits. */
function Tracking({ data }: DataMessagePartProps<{ orderId: string; status: string }>): ReactElement {
  return (
    <p className="tracking">
      <Truck size={18} /> Order {data.orderId}: {data.status}
    </p>
  );
}
