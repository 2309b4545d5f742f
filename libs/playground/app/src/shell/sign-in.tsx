import { useState, type ReactNode } from 'react';
import type { Problem } from '../model/problems.js';
import type { Session } from '../model/session.js';
import { token } from '../model/settings.js';
import { Form } from '../ui/form.js';
import { Icon } from '../ui/icon.js';
import { ErrorNotice, Notice, ProblemNotice } from '../ui/notice.js';

interface ScreenProps {
  session: Session;
  problem?: Problem;
}

export function SignIn({ session, problem }: ScreenProps): ReactNode {
  const [entered, setEntered] = useState('');
  return (
    <Card session={session} onSubmit={() => session.signIn(entered.trim().replace(/^Bearer\s+/i, ''))}>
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
      {problem && <ErrorNotice message={problem.message} />}
      <button className="primary">Connect</button>
      <small>The token stays in this tab. Leave it empty if the app signs you in with a cookie.</small>
    </Card>
  );
}

export function Connecting({ session, problem }: ScreenProps): ReactNode {
  return (
    <Card session={session} onSubmit={() => {}}>
      {problem ? <ProblemNotice problem={problem} /> : <Notice icon="spinner" message="Connecting…" />}
    </Card>
  );
}

function Card(props: { session: Session; onSubmit: () => unknown; children: ReactNode }): ReactNode {
  const { session, onSubmit, children } = props;
  return (
    <main className="sign-in">
      <Form onSubmit={onSubmit}>
        <span className="logo">
          <Icon name="logo" />
        </span>
        <h1>{document.title}</h1>
        <p className="hint">
          Talk to the agents at <code>{session.url}</code> as one of the app's users.
        </p>
        {children}
        {token.get() !== null && (
          <button type="button" className="quiet" onClick={() => session.signOut()}>
            Sign out
          </button>
        )}
      </Form>
    </main>
  );
}
