import { CopilotChatAssistantMessage } from '@copilotkit/react-core/v2';
import type { ComponentProps, ReactElement } from 'react';
import './markdown.css';

const { MarkdownRenderer } = CopilotChatAssistantMessage;
type MarkdownProps = ComponentProps<typeof MarkdownRenderer>;

const components: MarkdownProps['components'] = {
  // An image would be fetched without a click, and a model can be tricked into putting secrets in its address.
  img: ({ src, alt }) => (
    <a href={src} target="_blank" rel="noreferrer">
      {alt || 'Image'}
    </a>
  ),
};

// Without the default plugins, HTML is left out. One of them, rehype-harden 1.1.12, also breaks streaming and code.
const rehypePlugins: MarkdownProps['rehypePlugins'] = [];

export function Markdown(props: MarkdownProps): ReactElement {
  return <MarkdownRenderer className="markdown" components={components} rehypePlugins={rehypePlugins} {...props} />;
}
