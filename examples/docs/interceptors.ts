import type { AGUIEvent } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import {
  AguiException,
  redact,
  type AguiHandler,
  type AguiInterceptor,
  type AguiOptions,
  type AguiRun,
} from 'nestjs-agui';
import type { Observable } from 'rxjs';

@Injectable()
export class ShortMessages implements AguiInterceptor {
  intercept(run: AguiRun, next: AguiHandler): Observable<AGUIEvent> {
    if (run.text.length > 10_000) throw new AguiException(400, 'message_too_long', 'Please write less.');
    return next.handle();
  }
}

export const options: AguiOptions = {
  interceptors: [redact({ patterns: [/\b\d{16}\b/, /sk-[\w-]{20,}/], maxLength: 32 }), ShortMessages],
};
