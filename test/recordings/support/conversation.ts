import { jest } from '@jest/globals';
import type { Type } from '@nestjs/common';
import { AguiAgent, AguiTool } from 'nestjs-agui';
import type { ModelRequest } from 'nestjs-agui/testing';
import { startApp, userMessage } from '../../support/app.js';
import type { Framework, ProviderAddress } from '../../support/models.js';
import type { Quirk } from '../readers/response.js';
import type { Recording } from './recordings.js';
import { FIRST_MESSAGE, SECOND_MESSAGE, startReplayProvider } from './replay-provider.js';

export interface Subject {
  framework: Framework;
  adapter: Type<any>;
  /** What the framework's provider packages cannot read. Such a recording must still leave the thread usable. */
  cannotRead?: Quirk[];
  /** Where those packages report a hosted call without its arguments. */
  losesArguments?: Quirk[];
  /** Where they drop a signature that the provider does not demand back. */
  losesSignatures?: Quirk[];
  /** The framework's agent, with whatever it must declare to use the recording's hosted tools. */
  build(recording: Recording, provider: ProviderAddress): Promise<unknown>;
}

/** What two turns on a recording left behind. */
export interface Conversation {
  /** The events of the first turn. */
  events: any[];
  /** The messages after the first turn, as the stock client built them from the events. */
  live: any[];
  /** The same, from a read of the thread. */
  stored: any[];
  secondEvents: any[];
  requests: ModelRequest[];
  /** What ran, of the tools that the recording calls. */
  executions: { name: string; args: unknown }[];
  clientWarnings: unknown[];
}

export const resultOf = (name: string) => `The result of ${name}.`;

/** Serves an agent for each recording, with a tool for each function that the recording calls. */
export async function startConversations({ adapter, build }: Subject, recordings: Recording[]) {
  const { provider, load } = await startReplayProvider();
  let executions: Conversation['executions'] = [];
  const nameOf = (recording: Recording) => `recording-${recordings.indexOf(recording)}`;

  function toolClass(name: string) {
    class RecordedTool {
      @AguiTool({ name, description: name, parameters: { type: 'object', properties: {} } })
      run(args: unknown) {
        executions.push({ name, args });
        return resultOf(name);
      }
    }
    return RecordedTool;
  }

  const providers = recordings.flatMap((recording) => {
    const names = recording.responses.flatMap(({ calls }) => calls.map(({ name }) => name));
    const tools = [...new Set(names)].map(toolClass);
    @AguiAgent({ name: nameOf(recording), adapter, tools })
    class RecordedAgent {
      create() {
        return build(recording, provider);
      }
    }
    return [RecordedAgent, ...tools];
  });
  const app = await startApp({ providers });

  async function hold(recording: Recording): Promise<Conversation> {
    load(recording);
    executions = [];
    const client = app.client(nameOf(recording));
    const say = async (text: string) => {
      const events: any[] = [];
      client.addMessage(userMessage(text));
      // A new message takes the place of an answer to an interrupt.
      client.pendingInterrupts = [];
      await client.runAgent({}, { onEvent: ({ event }) => void events.push(event) });
      return events;
    };
    const clientWarnings: unknown[] = [];
    const warn = jest.spyOn(console, 'warn').mockImplementation((...args) => {
      if (/@ag-ui[\\/]client/.test(new Error().stack!)) clientWarnings.push(args);
    });
    try {
      const events = await say(FIRST_MESSAGE);
      const live = structuredClone(client.messages);
      const { messages: stored } = await app.json(`/threads/${client.threadId}`);
      const secondEvents = await say(SECOND_MESSAGE);
      return { events, live, stored, secondEvents, requests: [...provider.requests], executions, clientWarnings };
    } finally {
      warn.mockRestore();
    }
  }

  return { hold, close: () => app.close().finally(() => provider.close()) };
}
