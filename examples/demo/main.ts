import { startDemo } from './demo.js';

async function main(): Promise<void> {
  const { PORT, DATABASE_URL: url, OPENAI_API_KEY: openAiKey } = process.env;
  const database = url ? { url, migrate: true } : undefined;
  const { app, welcome } = await startDemo({ port: Number(PORT ?? 3000), database, openAiKey, delayMs: 20 });
  app.enableShutdownHooks();
  console.log(welcome);
}

void main();
