import { AguiPlaygroundModule } from 'nestjs-agui/playground';
import { startApp, type TestApp } from '../../support/app.js';
import { playgroundProviders } from './playground-agents.js';
import { usePlayground } from './playground.js';

/** One app for the file, with every test agent. Each page signs in as a new user. */
export function usePlaygroundApp() {
  const openUrl = usePlayground();
  let app: TestApp;
  beforeAll(async () => {
    const on = { enabled: true };
    const options = { state: on, clientContext: on, clientTools: on };
    app = await startApp({ providers: playgroundProviders, imports: [AguiPlaygroundModule.forRoot()], options });
  });
  afterAll(() => app.close());

  return {
    app: () => app,
    open: (agent: string, options = {}) => openUrl(`${app.origin}/agui-playground#agent=${agent}`, options),
  };
}
