import { AguiHttpError } from 'nestjs-agui/client';
import { useEffect, useLayoutEffect, useState, type ReactNode } from 'react';
import { errorText } from '../model/format.js';
import { theme, token } from '../model/settings.js';
import { useStore } from '../model/store.js';
import { Workspace } from '../model/workspace.js';
import { Layout } from './layout.js';
import { SignIn } from './sign-in.js';

export function App({ apiUrl }: { apiUrl: string }): ReactNode {
  const [workspace, setWorkspace] = useState<Workspace>();
  const [problem, setProblem] = useState<string>();
  const savedToken = useStore(token);
  const chosenTheme = useStore(theme);

  const signIn = async (entered: string): Promise<void> => {
    try {
      setWorkspace(await Workspace.signIn(apiUrl, entered));
      setProblem(undefined);
      token.set(entered);
    } catch (error) {
      const refused = error instanceof AguiHttpError && error.status === 401;
      setProblem(
        refused ? `The app did not accept ${entered ? 'that token' : 'a request without a token'}.` : errorText(error),
      );
      token.set(null);
    }
  };

  useEffect(() => {
    if (savedToken !== null) void signIn(savedToken);
  }, []);

  useLayoutEffect(() => {
    document.documentElement.dataset.theme = chosenTheme ?? '';
  }, [chosenTheme]);

  if (savedToken === null) return <SignIn apiUrl={apiUrl} problem={problem} onSubmit={signIn} />;
  return workspace && <Layout workspace={workspace} />;
}
