import { defineConfig } from 'vite';

// The controller writes the HTML and serves these two files by name.
export default defineConfig({
  resolve: { tsconfigPaths: true },
  build: {
    outDir: '../../../dist/playground',
    emptyOutDir: true,
    license: { fileName: 'licenses.md' },
    chunkSizeWarningLimit: 1000,
    reportCompressedSize: false,
    rolldownOptions: {
      input: `${import.meta.dirname}/src/main.tsx`,
      output: { entryFileNames: 'app.js', assetFileNames: 'app[extname]' },
    },
  },
});
