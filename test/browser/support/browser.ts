import { execFileSync } from 'node:child_process';
import { chromium, type Browser, type BrowserContext, type BrowserContextOptions, type Page } from 'playwright-core';

export interface WatchedPage {
  page: Page;
  /** Console errors, uncaught exceptions and requests to anywhere but loopback. A good journey leaves it empty. */
  problems: string[];
}

/** Starts the headless Chromium that CHROMIUM_PATH names, or else the `chromium` on PATH. */
export function launchBrowser(): Promise<Browser> {
  return chromium.launch({
    executablePath: process.env.CHROMIUM_PATH ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
    // Chromium refuses to start its sandbox as root.
    chromiumSandbox: process.getuid?.() !== 0,
    args: [
      '--disable-background-networking',
      '--no-proxy-server',
      // No name resolves, so neither the browser nor a page can reach past loopback.
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  });
}

/** Opens a page with storage of its own. Closing the page discards that storage. */
export async function openPage(browser: Browser, options?: BrowserContextOptions): Promise<WatchedPage> {
  const page = await browser.newPage(options);
  return { page, problems: watchProblems(page.context()) };
}

/** Collects the `problems` of every tab of a context. */
export function watchProblems(context: BrowserContext): string[] {
  const problems: string[] = [];
  context.on('console', (message) => {
    if (message.type() === 'error') problems.push(`console: ${message.text()}`);
  });
  context.on('weberror', (error) => problems.push(`uncaught: ${error.error().message}`));
  context.on('request', (request) => {
    const { protocol, hostname } = new URL(request.url());
    if (protocol.startsWith('http') && hostname !== '127.0.0.1') problems.push(`outside request: ${request.url()}`);
  });
  return problems;
}
