import { EventType, type AGUIEvent, type TokenUsage } from '@ag-ui/core';
import { Injectable, Optional, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { context, metrics, SpanStatusCode, trace, type Attributes, type Context, type Span } from '@opentelemetry/api';
import { Observable, tap } from 'rxjs';
import {
  AguiService,
  type AguiHandler,
  type AguiInterceptor,
  type AguiRun,
  type InterceptedCall,
} from '../../../src/index.js';
import { observeQueue } from './queue-gauges.js';

const SCOPE = 'nestjs-agui';
/** The conventions' buckets: 14 steps from the first boundary. */
const buckets = (first: number, factor: number): { explicitBucketBoundaries: number[] } => ({
  explicitBucketBoundaries: Array.from({ length: 14 }, (_, step) => first * factor ** step),
});

interface Operation {
  span: Span;
  context: Context;
  /** The few that metrics may have. */
  attributes: Attributes;
  end(errorType?: string): void;
}

/** Spans and metrics for runs and tools, by the GenAI conventions. They hold no content and no user id. */
@Injectable()
export class AguiTelemetry implements AguiInterceptor, OnApplicationBootstrap, OnModuleDestroy {
  private readonly tracer = trace.getTracer(SCOPE);
  private readonly meter = metrics.getMeter(SCOPE);
  private readonly duration = this.meter.createHistogram('gen_ai.client.operation.duration', {
    unit: 's',
    advice: buckets(0.01, 2),
  });
  private readonly tokens = this.meter.createHistogram('gen_ai.client.token.usage', {
    unit: '{token}',
    advice: buckets(1, 4),
  });

  private stopObserving?: () => void;

  /** An instance that the app makes itself has no gauges. */
  constructor(@Optional() private readonly moduleRef?: ModuleRef) {}

  onApplicationBootstrap(): void {
    const agui = this.moduleRef?.get(AguiService, { strict: false });
    if (agui) this.stopObserving = observeQueue(this.meter, agui);
  }

  onModuleDestroy(): void {
    this.stopObserving?.();
  }

  intercept(run: AguiRun, next: AguiHandler): Observable<AGUIEvent> {
    return new Observable((subscriber) => {
      const operation = this.start('invoke_agent', run.agent, run, {});
      let failure: string | undefined;
      const observed = tap<AGUIEvent>({
        next: (event) => {
          if (event.type !== EventType.RUN_FINISHED && event.type !== EventType.RUN_ERROR) return;
          if (event.type === EventType.RUN_ERROR) failure = event.code ?? '_OTHER';
          else operation.span.setAttribute('agui.run.outcome', event.outcome?.type ?? 'success');
          this.countTokens(operation, event.usage ?? []);
        },
        error: (error: unknown) => (failure = errorType(error)),
        finalize: () => operation.end(failure),
      });
      return context.with(operation.context, () => next.handle().pipe(observed).subscribe(subscriber));
    });
  }

  async interceptTool(
    run: AguiRun,
    { toolName, toolCallId }: InterceptedCall,
    next: () => Promise<unknown>,
  ): Promise<unknown> {
    const operation = this.start('execute_tool', toolName, run, { 'gen_ai.tool.name': toolName });
    operation.span.setAttributes({ 'gen_ai.tool.call.id': toolCallId, 'gen_ai.tool.type': 'function' });
    let failure: string | undefined;
    try {
      return await context.with(operation.context, next);
    } catch (error) {
      // A tool that asks a question unwinds with an error, but has not failed.
      if ((error as Error | undefined)?.name !== 'Paused') failure = errorType(error);
      throw error;
    } finally {
      operation.end(failure);
    }
  }

  private start(name: string, subject: string, run: AguiRun, own: Attributes): Operation {
    const attributes = { 'gen_ai.operation.name': name, 'gen_ai.agent.name': run.agent, ...own };
    const ids = { 'gen_ai.conversation.id': run.threadId, 'agui.run.id': run.runId, 'agui.tenant': run.user.tenant };
    const span = this.tracer.startSpan(`${name} ${subject}`, { attributes: { ...attributes, ...ids } });
    const startedAt = performance.now();
    const end = (type?: string): void => {
      const failure = type === undefined ? {} : { 'error.type': type };
      if (type !== undefined) span.setAttributes(failure).setStatus({ code: SpanStatusCode.ERROR });
      this.duration.record((performance.now() - startedAt) / 1000, { ...attributes, ...failure });
      span.end();
    };
    return { span, context: trace.setSpan(context.active(), span), attributes, end };
  }

  private countTokens({ span, attributes }: Operation, usage: TokenUsage[]): void {
    for (const type of ['input', 'output'] as const) {
      let total: number | undefined;
      for (const { provider, model, [`${type}Tokens` as const]: count } of usage) {
        if (count === undefined) continue;
        total = (total ?? 0) + count;
        const source = {
          ...(provider && { 'gen_ai.provider.name': provider }),
          ...(model && { 'gen_ai.response.model': model }),
        };
        this.tokens.record(count, { ...attributes, ...source, 'gen_ai.token.type': type });
      }
      if (total !== undefined) span.setAttribute(`gen_ai.usage.${type}_tokens`, total);
    }
  }
}

function errorType(error: unknown): string {
  return (error as Error | undefined)?.constructor?.name ?? '_OTHER';
}
