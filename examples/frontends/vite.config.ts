import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vite';

const server = process.env.AGUI_SERVER ?? 'http://127.0.0.1:3000';

export default defineConfig({
  base: './',
  // Relative to each app, so that both can be served at once.
  cacheDir: 'node_modules/.vite',
  server: { proxy: { '/agui': server, '/copilotkit': server } },
  // Only for this repository: an app that installs nestjs-agui needs no `resolve` block.
  resolve: {
    alias: { 'nestjs-agui/client': fileURLToPath(new URL('../../libs/client/src/index.ts', import.meta.url)) },
    dedupe: ['@ag-ui/client', 'rxjs'],
  },
  build: { reportCompressedSize: false },
});
