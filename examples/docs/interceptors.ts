import type { AGUIEvent } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import {
  AguiException,
  AguiService,
  redact,
  type AguiHandler,
  type AguiInterceptor,
  type AguiOptions,
  type AguiRun,
} from 'nestjs-agui';
import type { Observable } from 'rxjs';

const DAILY_TOKENS = 1_000_000;

@Injectable()
export class TokenQuota implements AguiInterceptor {
  constructor(private readonly agui: AguiService) {}

  async intercept({ user }: AguiRun, next: AguiHandler): Promise<Observable<AGUIEvent>> {
    const from = new Date(Date.now() - 24 * 3_600_000);
    const [{ totalTokens }] = await this.agui.usage({ tenant: user.tenant, userId: user.id, from });
    if (totalTokens >= DAILY_TOKENS)
      throw new AguiException(429, 'quota_exceeded', 'You have used your tokens for today.');
    return next.handle();
  }
}

export const options: AguiOptions = {
  interceptors: [redact({ patterns: [/\b\d{16}\b/, /sk-[\w-]{20,}/], maxLength: 32 }), TokenQuota],
};
