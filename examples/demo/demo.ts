import type { Server } from 'node:http';
import type { INestApplication, LogLevel } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { getDefaultModel, OpenAIProvider } from '@openai/agents';
import type { AguiModuleOptions } from 'nestjs-agui';
import { MockProvider } from 'nestjs-agui/testing';
import { DemoModule } from './demo.module.js';
import { scriptedReply } from './scripted-model.js';

export interface DemoOptions {
  port?: number;
  /** The embedded database by default. */
  database?: AguiModuleOptions['database'];
  /** OpenAI, or the compatible server at `baseURL`. With neither key nor URL, a scripted model on loopback. */
  model?: { apiKey?: string; baseURL?: string; name?: string };
  /** The scripted model's pause between words. */
  delayMs?: number;
  logger?: LogLevel[] | false;
  /** Called before the app listens, for example to serve a frontend's files. */
  configure?: (app: INestApplication) => void;
}

export interface Demo {
  app: INestApplication;
  origin: string;
  /** What to tell the person who started it. */
  welcome: string;
  close(): Promise<void>;
}

export async function startDemo(options: DemoOptions = {}): Promise<Demo> {
  const { port = 0, database, delayMs, logger = ['warn', 'error', 'fatal'] } = options;
  const { apiKey, baseURL, name } = options.model ?? {};
  if (baseURL && !name) throw new Error('Set OPENAI_MODEL to the name of a model that OPENAI_BASE_URL serves.');
  const scripted =
    apiKey || baseURL
      ? undefined
      : await MockProvider.start((request) => ({ ...scriptedReply(request), delayMs }), { record: false });
  const provider = new OpenAIProvider({
    apiKey: apiKey || 'none',
    baseURL: scripted?.url ?? baseURL,
    // Every compatible server speaks Chat Completions, but not all have the Responses API.
    useResponses: !baseURL,
  });
  const modelName = scripted ? 'scripted' : name || getDefaultModel();
  const model = await provider.getModel(modelName);
  const about = scripted
    ? 'a scripted model on loopback. For a real one, set OPENAI_API_KEY, or OPENAI_BASE_URL and OPENAI_MODEL'
    : `${modelName} at ${baseURL || 'OpenAI'}`;

  const app = await NestFactory.create(DemoModule.with(model, database), { logger });
  options.configure?.(app);
  await app.listen(port, '127.0.0.1');
  const origin = await app.getUrl();
  // Also on a signal: the process ends only when nothing listens any more.
  (app.getHttpServer() as Server).once('close', () => void scripted?.close());
  return { app, origin, welcome: welcome(origin, about), close: () => app.close() };
}

function welcome(origin: string, model: string): string {
  const body = {
    threadId: 'demo',
    runId: 'run-1',
    messages: [{ id: 'm1', role: 'user', content: 'Where is order 1001?' }],
  };
  return `
The demo is running, with ${model}.

Open the playground, and give it the token "alice":

  ${origin}/agui-playground

"Refund order 1004" is a large refund, which waits for someone with the token "manager".

Its agent "stocktake" is a long job: press Ctrl-C here while it runs, start the demo again, and it goes on.

Or stream a run with a tool call and a state change:

  curl -sSN ${origin}/agui/support -H 'authorization: Bearer alice' -H 'content-type: application/json' \\
    -d '${JSON.stringify(body)}'
`;
}
