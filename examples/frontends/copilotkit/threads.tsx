import { useThreads } from '@copilotkit/react-core/v2';
import type { ReactElement } from 'react';
import { agentName } from '../session';

export function Threads(): ReactElement {
  const { threads, renameThread, archiveThread, deleteThread } = useThreads({ agentId: agentName });
  return (
    <ul aria-label="Threads">
      {threads.map(({ id, name }) => (
        <li key={id}>
          <a href={`?${new URLSearchParams({ agent: agentName, thread: id })}`}>{name}</a>{' '}
          <button onClick={() => void renameThread(id, prompt('New name') || name || id)}>Rename</button>{' '}
          <button onClick={() => void archiveThread(id)}>Archive</button>{' '}
          <button onClick={() => void deleteThread(id)}>Delete</button>
        </li>
      ))}
    </ul>
  );
}
