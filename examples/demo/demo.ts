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
  /** Without a key, the agent talks to a scripted model on loopback. */
  openAiKey?: string;
  /** The scripted model's pause between words. */
  delayMs?: number;
  logger?: LogLevel[] | false;
}

export interface Demo {
  app: INestApplication;
  origin: string;
  /** What to tell the person who started it. */
  welcome: string;
  close(): Promise<void>;
}

export async function startDemo(options: DemoOptions = {}): Promise<Demo> {
  const { port = 0, database, openAiKey, delayMs, logger = ['warn', 'error', 'fatal'] } = options;
  const scripted = openAiKey
    ? undefined
    : await MockProvider.start((request) => ({ ...scriptedReply(request), delayMs }), { record: false });
  const provider = new OpenAIProvider(scripted ? { apiKey: 'none', baseURL: scripted.url } : { apiKey: openAiKey });
  const model = await provider.getModel(scripted ? 'scripted' : getDefaultModel());

  const app = await NestFactory.create(DemoModule.with(model, database), { logger });
  await app.listen(port, '127.0.0.1');
  const origin = await app.getUrl();
  // Also on a signal: the process ends only when nothing listens any more.
  (app.getHttpServer() as Server).once('close', () => void scripted?.close());
  return { app, origin, welcome: welcome(origin, Boolean(scripted)), close: () => app.close() };
}

function welcome(origin: string, scripted: boolean): string {
  const body = {
    threadId: 'demo',
    runId: 'run-1',
    messages: [{ id: 'm1', role: 'user', content: 'Where is order 1001?' }],
  };
  return `
The demo is running, with ${scripted ? 'a scripted model on loopback. Set OPENAI_API_KEY for a real one' : `OpenAI's ${getDefaultModel()}`}.

Open the playground, and give it the token "alice":

  ${origin}/agui-playground

Or stream a run with a tool call and a state change:

  curl -sSN ${origin}/agui/support -H 'authorization: Bearer alice' -H 'content-type: application/json' \\
    -d '${JSON.stringify(body)}'
`;
}
