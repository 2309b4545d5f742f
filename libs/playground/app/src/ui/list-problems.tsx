import type { ReactNode } from 'react';
import type { Problem } from '../model/problems.js';
import { IconButton } from './buttons.js';
import { ProblemNotice } from './notice.js';

interface ListProblemsProps {
  view: { problem?: Problem; refusal?: Problem };
  onDismiss: () => void;
}

export function ListProblems({ view: { problem, refusal }, onDismiss }: ListProblemsProps): ReactNode {
  if (problem) return <ProblemNotice problem={problem} />;
  return (
    refusal && (
      <ProblemNotice problem={refusal}>
        <IconButton icon="close" label="Dismiss" onClick={onDismiss} />
      </ProblemNotice>
    )
  );
}
