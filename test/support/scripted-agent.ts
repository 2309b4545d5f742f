import { jest } from '@jest/globals';
import { AguiAgent, type AdapterContext, type AguiAgentOptions, type AguiRun } from 'nestjs-agui';

type Script = (run: AguiRun, context: AdapterContext) => any;

/** An agent without a framework, whose behaviour each test sets. It echoes by default. */
export function scriptedAgent(options: Partial<AguiAgentOptions> = {}) {
  const echo: Script = (run) => `re: ${run.text}`;
  const control = {
    script: echo,
    /** What a model would have been shown, run by run. */
    seen: [] as any[][],
    reset() {
      control.script = echo;
      control.seen = [];
    },
  };
  @AguiAgent({ name: 'agent', ...options })
  class ScriptedAgent {
    run(run: AguiRun, context: AdapterContext) {
      control.seen.push(context.history.flatMap(({ messages }) => messages));
      return control.script(run, context);
    }
  }
  return Object.assign(control, { provider: ScriptedAgent });
}

export function gate<T = void>() {
  let open!: (value: T) => void;
  const opened = new Promise<T>((resolve) => (open = resolve));
  return { open, opened };
}

export const aborted = ({ signal }: AguiRun) =>
  new Promise((resolve) => (signal.aborted ? resolve(undefined) : signal.addEventListener('abort', resolve)));

export const contents = (messages: any[]) =>
  messages.map((message) => message.content ?? message.toolCalls.map((call: any) => call.function.name).join('+'));

/** Fails each test in which the AG-UI client warned or logged an error. */
export function forbidClientWarnings() {
  let spies: any[];
  beforeEach(() => void (spies = [jest.spyOn(console, 'warn'), jest.spyOn(console, 'error')]));
  afterEach(() => {
    const calls = spies.flatMap((spy) => spy.mock.calls);
    for (const spy of spies) spy.mockRestore();
    expect(calls).toEqual([]);
  });
}
