import { useState, type ReactNode } from 'react';
import { Form } from '../ui/form.js';
import { Icon } from '../ui/icon.js';
import { ErrorNotice } from '../ui/notice.js';

interface SignInProps {
  apiUrl: string;
  problem?: string;
  onSubmit: (token: string) => Promise<void>;
}

export function SignIn({ apiUrl, problem, onSubmit }: SignInProps): ReactNode {
  const [entered, setEntered] = useState('');
  return (
    <main className="sign-in">
      <Form onSubmit={() => onSubmit(entered.trim().replace(/^Bearer\s+/i, ''))}>
        <span className="logo">
          <Icon name="logo" />
        </span>
        <h1>{document.title}</h1>
        <p className="hint">
          Talk to the agents at <code>{apiUrl}</code> as one of the app's users.
        </p>
        <label className="field">
          Bearer token
          <input
            type="password"
            autoComplete="off"
            autoFocus
            value={entered}
            onChange={({ target }) => setEntered(target.value)}
          />
        </label>
        {problem && <ErrorNotice message={problem} />}
        <button className="primary">Connect</button>
        <small>The token stays in this tab. Leave it empty if the app signs you in with a cookie.</small>
      </Form>
    </main>
  );
}
