import { startDemo } from './demo.js';

async function main(): Promise<void> {
  const { PORT, DATABASE_URL: url, OPENAI_API_KEY: apiKey, OPENAI_BASE_URL: baseURL, OPENAI_MODEL: name } = process.env;
  const database = url ? { url, migrate: true } : undefined;
  const model = { apiKey, baseURL, name };
  const { app, welcome } = await startDemo({ port: Number(PORT ?? 3000), database, model, delayMs: 20 });
  app.enableShutdownHooks();
  console.log(welcome);
}

void main();
