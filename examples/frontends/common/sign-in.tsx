import { useActionState, useState, type ReactElement, type ReactNode } from 'react';
import { describeError } from './describe-error';
import { savedToken, signIn } from './session';

/** Asks for a token until the server has accepted one. */
export function SignedIn({ children }: { children: (token: string) => ReactNode }): ReactNode {
  const [token, setToken] = useState(savedToken);
  return token ? children(token) : <SignInForm onSignedIn={setToken} />;
}

function SignInForm({ onSignedIn }: { onSignedIn: (token: string) => void }): ReactElement {
  const [typed, setTyped] = useState('');
  const [problem, submit, isPending] = useActionState(async (): Promise<string | undefined> => {
    const token = typed.trim();
    const refusal = await signIn(token).then(() => undefined, describeError);
    if (!refusal) onSignedIn(token);
    return refusal;
  }, undefined);

  return (
    <main className="sign-in">
      <form className="card" action={submit}>
        <h1>Sign in</h1>
        <label>
          Bearer token
          <input type="password" required autoFocus value={typed} onChange={(event) => setTyped(event.target.value)} />
        </label>
        <p className="hint">The demo accepts “alice” and “bob”.</p>
        {problem && <p role="alert">{problem}</p>}
        <button className="button primary" disabled={isPending}>
          Sign in
        </button>
      </form>
    </main>
  );
}
