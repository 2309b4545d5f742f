import type { NestExpressApplication } from '@nestjs/platform-express';
import type { Model } from '@openai/agents';
import { AguiService, type ExportedThread, type ThreadView } from 'nestjs-agui';
import { AguiClient } from 'nestjs-agui/client';
import { startDemo, type Demo } from '../../../examples/demo/demo.js';
import { OrderTools } from '../../../examples/demo/order.tools.js';
import { OrdersService } from '../../../examples/demo/orders.service.js';
import { MODEL } from '../../../examples/demo/support.agent.js';
import { freshDatabase } from '../../support/database.js';

/** The demo's token for the user whom the tests play. */
export const USER = 'alice';

export interface ToolRun {
  /** The method of `OrderTools`, such as `refund`. */
  method: string;
  args: unknown;
  toolCallId: string;
}

export interface HeldAnswer {
  /** Resolves once the model has said its first three words. */
  reached: Promise<void>;
  release(): void;
}

/** The backend of `npm start`, on the tests' database, with ways to watch it and to slow it down. */
export class DemoBackend {
  /** Every run of a server tool since the last reset. */
  readonly toolRuns: ToolRun[] = [];
  /** The thread routes, as `USER`. */
  readonly client: AguiClient;
  readonly origin: string;
  private nextHold?: () => Promise<void>;
  private readonly releases: (() => void)[] = [];

  private constructor(readonly demo: Demo) {
    this.origin = demo.origin;
    const headers = { authorization: `Bearer ${USER}`, connection: 'close' };
    this.client = new AguiClient({ url: `${demo.origin}/agui`, headers });
    this.recordToolRuns();
    this.holdModelOnRequest();
  }

  /** `staticFiles` is a built frontend, which is served at `/`. */
  static async start(staticFiles?: string): Promise<DemoBackend> {
    const demo = await startDemo({
      database: freshDatabase(),
      logger: process.env.AGUI_TEST_LOG ? undefined : false,
      configure: (app) => staticFiles && (app as NestExpressApplication).useStaticAssets(staticFiles),
    });
    return new DemoBackend(demo);
  }

  async close(): Promise<void> {
    this.releaseAll();
    await this.demo.close();
  }

  /** Erases the threads of `USER`, and puts the orders back. */
  async reset(): Promise<void> {
    this.releaseAll();
    await this.demo.app.get(AguiService).erase({ userId: USER });
    const orders = this.demo.app.get(OrdersService).list(USER);
    orders.splice(0, Infinity, ...new OrdersService().list(USER));
    this.toolRuns.length = 0;
  }

  /** Pauses the model's next answer that has more than three words, until it is released or its run is stopped. */
  holdNextAnswer(): HeldAnswer {
    let release: () => void;
    const released = new Promise<void>((resolve) => this.releases.push((release = resolve)));
    const reached = new Promise<void>((resolve) => {
      this.nextHold = () => {
        this.nextHold = undefined;
        resolve();
        return released;
      };
    });
    return { reached, release };
  }

  /** Cuts every open connection, as a proxy that restarts would. */
  dropConnections(): void {
    this.demo.app.getHttpServer().closeAllConnections();
  }

  /** The thread of `USER` that changed last. */
  async newestThread(): Promise<ThreadView | undefined> {
    const [newest] = (await this.client.listThreads({ limit: 1 })).threads;
    return newest && this.client.getThread(newest.threadId);
  }

  /** The threads of `USER`, with all their branches. */
  async exportThreads(): Promise<ExportedThread[]> {
    const threads: ExportedThread[] = [];
    for await (const thread of this.demo.app.get(AguiService).export({ userId: USER })) threads.push(thread);
    return threads;
  }

  private releaseAll(): void {
    this.nextHold = undefined;
    for (const release of this.releases.splice(0)) release();
  }

  private recordToolRuns(): void {
    const tools = this.demo.app.get(OrderTools);
    for (const method of ['list', 'get', 'refund', 'cancel', 'reschedule']) {
      const original = tools[method].bind(tools);
      tools[method] = async (args, run, call) => {
        // A tool that asks a question is called again with the answer, so only the call that ends counts.
        const record = () => this.toolRuns.push({ method, args, toolCallId: call.toolCallId });
        if (method !== 'reschedule') record();
        const result = await original(args, run, call);
        if (method === 'reschedule') record();
        return result;
      };
    }
  }

  private holdModelOnRequest(): void {
    const model = this.demo.app.get<Model>(MODEL);
    const stream = model.getStreamedResponse.bind(model);
    const hold = () => this.nextHold?.();
    model.getStreamedResponse = async function* (request) {
      const aborted = new Promise((resolve) => request.signal?.addEventListener('abort', resolve));
      let words = 0;
      for await (const event of stream(request)) {
        if (event.type === 'output_text_delta' && ++words === 4) await Promise.race([hold(), aborted]);
        request.signal?.throwIfAborted();
        yield event;
      }
    };
  }
}
