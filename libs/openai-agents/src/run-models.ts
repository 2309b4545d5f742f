import { randomUUID } from 'node:crypto';
import { Runner, type Model, type ModelRequest, type RunConfig, type StreamEvent } from '@openai/agents';
import { withMethod, type AgentWriter } from '../../adapter/src/index.js';
import { ChatRepair } from './chat-repair.js';
import { caughtUp, nameOf } from './internals.js';
import { isInSubagent } from './subagents.js';
import type { ChatChunk, ResponsesEvent } from './wire.js';

/**
 * Stands between the SDK and the models of one run, and repairs what the SDK would fail on or send back wrongly.
 * The SDK reads a raw event only after passing it on, so changes to one take effect.
 */
export class RunModels {
  /** The SDK fails on a call whose id is empty or repeated, or takes it for the earlier call. */
  readonly usedCallIds = new Set<string>();

  /** No output passes until `cleared` settles. */
  constructor(
    private readonly writer: AgentWriter,
    private readonly cleared: () => Promise<void> | undefined,
    /** Awaited between a reply and its tools. Those of a subagent do not count. */
    private readonly replied: () => Promise<void> | undefined,
  ) {}

  inConfig(config: Partial<RunConfig>): Partial<RunConfig> {
    const provider = config.modelProvider ?? new Runner().config.modelProvider!;
    const modelProvider = { getModel: async (name?: string) => this.wrap(await provider.getModel(name), name) };
    return { ...config, model: this.wrap(config.model), modelProvider };
  }

  /** A model's name is left to the config's provider. */
  wrap<T extends Model | string | undefined>(model: T, name?: string): T {
    return withMethod(model, 'getStreamedResponse', (request: ModelRequest) =>
      this.stream(model as Model, request, name),
    );
  }

  private async *stream(model: Model, request: ModelRequest, name = nameOf(model)): AsyncIterable<StreamEvent> {
    const prompt = [request.systemInstructions, request.input, request.tools];
    // `Subagents` announces their calls, since only some of them come this way.
    const call = isInSubagent(this.writer) ? undefined : await this.writer.beforeModelCall({ model: name, prompt });
    let chat: ChatRepair | undefined;
    const announcedIds: string[] = [];
    let started = false;
    try {
      for await (const event of model.getStreamedResponse(request)) {
        if (!started) await this.cleared();
        started = true;
        if (event.type === 'model') {
          const source: unknown = event.providerData?.rawModelEventSource;
          const raw = event.event as ResponsesEvent;
          if (source === 'openai-chat-completions') (chat ??= new ChatRepair(this.uniqueId)).repair(raw as ChatChunk);
          else if (raw?.type === 'response.output_item.added' && raw.item.type === 'function_call')
            announcedIds.push((raw.item.call_id = this.uniqueId(raw.item.call_id)));
        } else if (event.type === 'response_done') {
          const { output } = event.response;
          // Providers refuse a history with reasoning that nothing follows.
          while (output.at(-1)?.type === 'reasoning') output.pop();
          chat?.complete(output);
          for (const item of chat ? [] : output) {
            if (item.type === 'function_call') item.callId = announcedIds.shift() ?? this.uniqueId(item.callId);
          }
        }
        yield event;
      }
    } catch (error) {
      if (!started) call?.end();
      throw error;
    } finally {
      // A failure empties the SDK's queue of events, and no tool may start before the reply is known to be whole.
      await caughtUp();
    }
    if (!isInSubagent(this.writer)) await this.replied();
  }

  private readonly uniqueId = (given?: string): string => {
    const id = given && !this.usedCallIds.has(given) ? given : `call_${randomUUID().replaceAll('-', '')}`;
    this.usedCallIds.add(id);
    return id;
  };
}
