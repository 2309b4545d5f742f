import type { ReactNode } from 'react';
import { Icon } from './icon.js';

interface NoticeProps {
  message: string;
  code?: string;
  children?: ReactNode;
}

export function ErrorNotice({ message, code, children }: NoticeProps): ReactNode {
  return (
    <div className="notice" role="alert">
      <Icon name="alert" />
      <p>
        {message} {code && <code>{code}</code>}
      </p>
      {children}
    </div>
  );
}
