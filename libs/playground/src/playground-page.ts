import type { PlaygroundSettings } from './playground.options.js';

interface PageRequest {
  /** The URL that the page was asked for by. */
  url: string;
  /** The route prefix of `AguiModule`. */
  prefix: string;
  version: string;
}

/** Every address in the page is relative, so it holds under a global prefix, a version or a rewriting proxy. */
export function renderPage({ path, title, apiUrl }: PlaygroundSettings, { url, prefix, version }: PageRequest): string {
  const segments = path.split('/');
  const directory = url.split('?')[0].endsWith('/') ? './' : `./${segments.at(-1)}/`;
  const api = apiUrl ?? `${directory}${'../'.repeat(segments.length)}${prefix}`;
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8" />
    <meta name="viewport" content="width=device-width, initial-scale=1" />
    <meta name="robots" content="noindex" />
    <title>${escapeHtml(title)}</title>
    <link rel="icon" href="data:," />
    <link rel="stylesheet" href="${directory}app.css?v=${version}" />
    <script type="module" src="${directory}app.js?v=${version}"></script>
  </head>
  <body>
    <div id="root" data-api="${escapeHtml(api)}"></div>
  </body>
</html>
`;
}

export function contentSecurityPolicy({ apiUrl = '/' }: PlaygroundSettings): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    'img-src data: blob:',
    `connect-src ${apiUrl.startsWith('/') ? "'self'" : new URL(apiUrl).origin}`,
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join('; ');
}

function escapeHtml(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
