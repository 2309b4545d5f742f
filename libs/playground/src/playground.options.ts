export interface AguiPlaygroundOptions {
  /** The page's route, under the app's global prefix. Default `agui-playground`. */
  path?: string;
  /** Shown in the browser's tab and the sidebar. */
  title?: string;
  /** Where the browser finds the AG-UI routes, if not beside the page: a path from the root, or an http(s) URL. */
  apiUrl?: string;
  /** For the page's own controller, such as the `@Public()` that lets it past a global guard. */
  controllerDecorators?: ClassDecorator[];
}

export type PlaygroundSettings = AguiPlaygroundOptions & { path: string; title: string };

const PLAIN_PATH = /^[\w~-][\w.~-]*(\/[\w~-][\w.~-]*)*$/;

export function resolveOptions(options: AguiPlaygroundOptions): PlaygroundSettings {
  const { path = 'agui-playground', title = 'AG-UI Playground', apiUrl, controllerDecorators, ...unknown } = options;
  const [misspelt] = Object.keys(unknown);
  if (misspelt) refuse(`"${misspelt}" is not an option. Use path, title, apiUrl or controllerDecorators.`);

  const route = path.replace(/^\/|\/$/g, '');
  if (!PLAIN_PATH.test(route)) refuse(`path must be one or more plain segments, such as "dev/chat", not "${path}".`);
  if (apiUrl !== undefined && !isPathOrWebUrl(apiUrl)) {
    refuse(`apiUrl must start with "/", "http://" or "https://", such as "/api/agui", not "${apiUrl}".`);
  }
  return { path: route, title, apiUrl, controllerDecorators };
}

function isPathOrWebUrl(url: string): boolean {
  return /^\/(?!\/)/.test(url) || (/^https?:\/\//.test(url) && URL.canParse(url));
}

function refuse(reason: string): never {
  throw new Error(`AguiPlaygroundModule: ${reason}`);
}
