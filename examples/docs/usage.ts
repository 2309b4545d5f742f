import { Injectable } from '@nestjs/common';
import {
  AguiAgent,
  AguiRunError,
  AguiService,
  type AdapterContext,
  type AguiInterceptor,
  type AguiRun,
} from 'nestjs-agui';
import OpenAI from 'openai';

const DAILY_TOKENS = 1_000_000;

@Injectable()
export class TokenQuota implements AguiInterceptor {
  constructor(private readonly agui: AguiService) {}

  async beforeModelCall({ user }: AguiRun): Promise<void> {
    const from = new Date(Date.now() - 24 * 3_600_000);
    const [{ totalTokens }] = await this.agui.usage({ tenant: user.tenant, userId: user.id, from });
    if (totalTokens >= DAILY_TOKENS) throw new AguiRunError('quota_exceeded', 'You have used your tokens for today.');
  }
}

@AguiAgent({ name: 'translate' })
export class TranslateAgent {
  constructor(private readonly openai: OpenAI) {}

  async run(run: AguiRun, context: AdapterContext): Promise<string> {
    const request = { model: 'gpt-5-mini', instructions: 'Translate into French.', input: run.text };
    const call = await context.beforeModelCall({ provider: 'openai', model: request.model, prompt: request });
    const { output_text, usage } = await this.openai.responses.create(request, { signal: run.signal });
    call.end({ inputTokens: usage?.input_tokens, outputTokens: usage?.output_tokens });
    return output_text;
  }
}
