import { EventType } from '@ag-ui/core';
import { node, RequestInput, Workflow } from '@google/adk';
import { interrupt } from '@langchain/langgraph';
import { createTool } from '@mastra/core/tools';
import { Injectable } from '@nestjs/common';
import { createAgent, tool } from 'langchain';
import { AguiAgent, AguiTool, type AguiRun } from 'nestjs-agui';
import { gemini, MockProvider } from 'nestjs-agui/testing';
import { z } from 'zod';
import { fixture as aiSdk } from '../contract/fixtures/ai-sdk.js';
import { fixture as adk } from '../contract/fixtures/google-adk.js';
import { fixture as langgraph, modelAt } from '../contract/fixtures/langgraph.js';
import { fixture as mastra, mastraAgent } from '../contract/fixtures/mastra.js';
import { openAiAgents } from '../contract/fixtures/openai-agents.js';
import { fixture as remote } from '../contract/fixtures/remote.js';
import { finished, started, startRemote, text, whole } from '../remote/support/remote-server.js';
import { startApp } from '../support/app.js';
import type { TestDatabase } from '../support/database.js';
import { parseOrder, scriptedModel } from './model.js';

// The app on both sides of the upgrade. It runs on the release and on today's code, so it uses only what both have.

export const frameworks = {
  openai: openAiAgents,
  langgraph,
  adk,
  'ai-sdk': aiSdk,
  mastra,
  remote,
};

/** `tool:key` of every execution. */
export const executions: string[] = [];

const parameters = z.object({ key: z.string() });
const question = { message: 'Which day?', responseSchema: z.object({ day: z.string() }) };
const DECADE_MS = 10 * 365 * 24 * 3_600_000;

function execute(name: string, key: string) {
  executions.push(`${name}:${key}`);
  if (key.endsWith('-broken')) throw new Error('The warehouse is offline.');
  return `${name} did ${key}`;
}

@Injectable()
class Tools {
  @AguiTool({
    description: 'Refund an order',
    parameters,
    needsApproval: ({ key }) => ({
      message: `Refund ${key}?`,
      expiresAt: key.endsWith('expired') ? new Date('2020-01-01') : undefined,
    }),
  })
  refund({ key }) {
    const result = execute('refund', key);
    return key === 'killed' ? new Promise(() => {}) : result;
  }

  @AguiTool({ description: 'Book a day', parameters })
  async book({ key }, run: AguiRun) {
    return execute('book', `${key} ${(await run.ask(question))?.day}`);
  }

  @AguiTool({ description: 'Fail', parameters })
  crash() {
    throw new Error('The warehouse is offline.');
  }
}

/** Has no framework. A JSON list as the user's text refunds those orders at once. */
@AguiAgent({ name: 'bare', tools: [Tools] })
class BareAgent {
  async *run(run: AguiRun) {
    const turn = run.messages.slice(run.messages.findLastIndex(({ role }) => role === 'user') + 1);
    const order = parseOrder(run.text);
    if (order) {
      const outcome = turn.find(({ role }) => role === 'tool') ?? (await run.callTool(order.tool, { key: order.key }));
      if ('content' in outcome) yield `Result: ${outcome.content}`;
      return;
    }
    if (run.text.startsWith('[')) {
      if (turn.length > 0) return yield 'Refunded.';
      await Promise.all(JSON.parse(run.text).map((key) => run.callTool('refund', { key })));
      return;
    }
    if (run.text === 'Ask me.') return yield `Result: ${(await run.ask(question))?.day}`;
    if (run.text.startsWith('Note ')) run.state.update({ note: run.text.slice(5) });
    yield `Heard: ${run.text}`;
    if (run.text === 'Fail.') throw new Error('The agent broke.');
    if (run.text !== 'Hang.') return;
    run.state.update({ note: 'half done' });
    yield { type: EventType.TOOL_CALL_START, toolCallId: 'call_cut', toolCallName: 'lookup' };
    yield { type: EventType.TOOL_CALL_ARGS, toolCallId: 'call_cut', delta: '{"key":"cut"}' };
    yield { type: EventType.TOOL_CALL_END, toolCallId: 'call_cut' };
    await new Promise((resolve) => run.signal.addEventListener('abort', resolve));
  }
}

/** Agents that ask "Which day?" in their framework's own way. */
export const askers = {
  langgraph: ({ provider }) =>
    createAgent({
      model: modelAt(provider),
      tools: [
        tool(({ key }) => execute('plan', `${key} ${interrupt<string, any>(question.message).day}`), {
          name: 'plan',
          description: 'Plan a day',
          schema: parameters,
        }),
      ],
    }),
  adk: () =>
    new Workflow({
      name: 'planner',
      edges: [
        [
          'START',
          node(() => new RequestInput(question), { name: 'ask' }),
          node((_, { day }: any) => execute('plan', `adk-own-question ${day}`), { name: 'plan' }),
        ],
      ],
    }),
  mastra: ({ provider }) =>
    mastraAgent(provider.url, 'planner', {
      tools: {
        plan: createTool({
          id: 'plan',
          description: 'Plan a day',
          inputSchema: parameters,
          suspendSchema: z.object({ message: z.string() }),
          resumeSchema: question.responseSchema,
          execute: async ({ key }, { agent }) =>
            agent!.resumeData
              ? execute('plan', `${key} ${agent!.resumeData.day}`)
              : agent!.suspend({ message: question.message }),
        }),
      },
    }),
  async remote({ onClose }) {
    const interrupts = [{ id: 'day', reason: 'input_required', message: question.message }];
    const server = await startRemote((_, { resume, messages }) => {
      const answer = resume?.find(({ interruptId }) => interruptId === 'day');
      if (answer) return whole(text(`Result: ${execute('plan', `remote-own-question ${answer.payload.day}`)}`));
      if (messages.length > 1) return whole(text(`Heard: ${messages.at(-1)!.content}`));
      return [started, finished({ outcome: { type: 'interrupt', interrupts } })];
    });
    onClose(() => server.close());
    return { url: server.url };
  },
};

function serve(name: string, adapter: any, agent: unknown) {
  @AguiAgent({ name, adapter, tools: [Tools] })
  class Served {
    create() {
      return agent;
    }
  }
  return Served;
}

export async function startUpgradeApp(database: TestDatabase, options: object = {}) {
  const provider = await MockProvider.start(scriptedModel(frameworks), { formats: [gemini] });
  const cleanUps: (() => unknown)[] = [() => provider.close()];
  const native = (name: string) => ({ name, description: name, execute: async ({ key }) => execute(name, key) });
  const kit = {
    provider,
    format: 'openai-responses' as const,
    instructions: { main: 'You lead.', specialist: 'You specialise.', researcher: 'You research.' },
    lookup: native('lookup'),
    wire: native('wire'),
    onClose: (cleanUp: () => unknown) => void cleanUps.push(cleanUp),
  };
  const providers: any[] = [Tools, BareAgent];
  for (const [name, { adapter, nativeApproval, subagent }] of Object.entries(frameworks)) {
    providers.push(serve(name, adapter, await nativeApproval!(kit)));
    providers.push(serve(`${name}-team`, adapter, await subagent!.build(kit)));
    if (name in askers) providers.push(serve(`${name}-asker`, adapter, await askers[name](kit)));
  }
  const app = await startApp({
    database,
    providers,
    // The stored journals get older every day, and must not expire under the test.
    options: {
      state: { enabled: true },
      clientTools: { enabled: true },
      retention: { eventsMs: 9 * DECADE_MS },
      ...options,
    },
  });
  const close = async () => {
    await app.close();
    for (const cleanUp of cleanUps) await cleanUp();
  };
  return { ...app, provider, close };
}

export type UpgradeApp = Awaited<ReturnType<typeof startUpgradeApp>>;
