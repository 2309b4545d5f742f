import assert from 'node:assert/strict';
import { format as formatLine } from 'node:util';
import type { RunAgentParameters } from '@ag-ui/client';
import type { AgentCapabilities } from '@ag-ui/core';
import type { INestApplication } from '@nestjs/common';
import { AguiService, type AguiInterceptor, type UsageRow } from '../../../../src/index.js';
import { MockProvider, type ModelReply, type ModelRequest } from '../provider/index.js';
import { startContractApp, type ContractAgent, type ContractDatabase } from './app.js';
import { instructions, type ContractCase } from './case.js';
import { Chat } from './chat.js';
import type { AdapterFixture, WireFormatName } from './fixture.js';
import { ToolLog } from './tools.js';

/** What a case plays on: the app, the scripted model and the log of tools. */
export class Stage {
  readonly tools = new ToolLog();
  /** The wire format that the running app's agents were built for. */
  format: WireFormatName;
  private app?: INestApplication;
  private url = '';
  private readonly cleanUps: (() => unknown)[] = [];

  private constructor(
    readonly fixture: AdapterFixture,
    private readonly database: ContractDatabase,
    readonly provider: MockProvider,
  ) {
    this.format = fixture.wireFormats?.[0] ?? 'openai-responses';
  }

  static async create(fixture: AdapterFixture, database: ContractDatabase): Promise<Stage> {
    return new Stage(fixture, database, await MockProvider.start(() => '', { formats: fixture.formats }));
  }

  get capabilities(): AgentCapabilities {
    assert.ok(this.app, 'The app did not start.');
    return this.app.get(this.fixture.adapter).capabilities;
  }

  get lastRequest(): ModelRequest {
    return this.provider.requests.at(-1) ?? assert.fail('The model was not called.');
  }

  /** All that is recorded for the user. */
  async usageOf(userId: string): Promise<UsageRow> {
    assert.ok(this.app, 'The app did not start.');
    return (await this.app.get(AguiService).usage({ userId }))[0];
  }

  /** Scripts the next model calls, in order. */
  replies(...replies: (ModelReply | string)[]): void {
    this.provider.script = (request) => replies.shift() ?? refuse(request);
  }

  chat(
    agent: ContractAgent = 'plain',
    { user = 'alice', ...defaults }: RunAgentParameters & { user?: string } = {},
  ): Chat {
    return new Chat(() => this.url, agent, user, defaults);
  }

  /** Every case also fails on a warning from the client, and on a request that the model refused. */
  async play({ run }: ContractCase, format?: WireFormatName): Promise<void> {
    if (format && format !== this.format) {
      this.format = format;
      await this.restart();
    }
    this.provider.requests.length = 0;
    this.tools.executions = [];
    const warnings: string[] = [];
    const { warn } = console;
    console.warn = (...args: unknown[]) => {
      if (/@ag-ui[\\/]client/.test(new Error().stack?.split('\n')[2] ?? '')) warnings.push(formatLine(...args));
      else warn(...args);
    };
    try {
      await run(this);
    } finally {
      console.warn = warn;
      this.tools.release();
      // Checked even after a failure, which a refusal usually explains.
      const refusals = this.provider.requests.flatMap(({ refusal }) => refusal ?? []);
      assert.equal(refusals.length, 0, `The model refused a request: ${refusals.join(' ')}`);
    }
    const other = format && this.provider.requests.find((request) => request.format !== format);
    assert.ok(!other, `The agent spoke ${other?.format}, but \`kit.format\` was ${format}.`);
    assert.equal(warnings.length, 0, `The client warned: ${warnings.join(' ')}`);
  }

  async restart(interceptors: AguiInterceptor[] = []): Promise<void> {
    await this.closeApp();
    const kit = {
      provider: this.provider,
      format: this.format,
      instructions,
      lookup: this.tools.native('lookup', 'Look up a key'),
      wire: this.tools.native('wire', 'Wire money to an account'),
      onClose: (cleanUp: () => unknown) => void this.cleanUps.push(cleanUp),
    };
    this.app = await startContractApp(this.fixture, kit, this.database, this.tools, interceptors);
    this.url = `${await this.app.getUrl()}/agui`;
  }

  async close(): Promise<void> {
    await this.closeApp();
    await this.provider.close();
  }

  private async closeApp(): Promise<void> {
    await this.app?.close();
    this.app = undefined;
    for (const cleanUp of this.cleanUps.splice(0)) await cleanUp();
  }
}

function refuse(request: ModelRequest): ModelReply {
  request.refusal = 'The model was called more often than the case expects.';
  return { error: { status: 400, message: request.refusal } };
}
