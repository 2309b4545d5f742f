import { useLayoutEffect, type ReactNode } from 'react';
import type { Session } from '../model/session.js';
import { theme } from '../model/settings.js';
import { useStore } from '../model/store.js';
import { Layout } from './layout.js';
import { Connecting, SignIn } from './sign-in.js';

export function App({ session }: { session: Session }): ReactNode {
  const view = useStore(session.view);
  const chosenTheme = useStore(theme);

  useLayoutEffect(() => {
    document.documentElement.dataset.theme = chosenTheme ?? '';
  }, [chosenTheme]);

  if (view.phase === 'ready') return <Layout workspace={view.workspace} onSignOut={() => session.signOut()} />;
  const Screen = view.phase === 'asking' ? SignIn : Connecting;
  return <Screen session={session} problem={view.problem} />;
}
