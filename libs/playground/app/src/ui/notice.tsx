import type { ReactNode } from 'react';
import type { Problem } from '../model/problems.js';
import { Icon, type IconName } from './icon.js';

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

/** Something that the user should know, and that is no failure. */
export function Notice({ icon, message, children }: Omit<NoticeProps, 'code'> & { icon: IconName }): ReactNode {
  return (
    <div className="notice notice-calm" role="status">
      <Icon name={icon} />
      <p>{message}</p>
      {children}
    </div>
  );
}

/** The page itself repeats what failed for a passing reason. */
export function ProblemNotice({ problem, children }: { problem: Problem; children?: ReactNode }): ReactNode {
  const { message, code, isTransient } = problem;
  return (
    <ErrorNotice message={isTransient ? `${message} Trying again…` : message} code={code}>
      {children}
    </ErrorNotice>
  );
}
