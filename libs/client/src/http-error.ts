/** A refusal. `status` and `payload` are named as on the errors of the stock `HttpAgent`. */
export class AguiHttpError extends Error {
  override readonly name = 'AguiHttpError';

  constructor(
    message: string,
    readonly status: number,
    /** The module's stable code, such as `thread_busy`. Absent when a proxy or the app's own guard answered. */
    readonly code?: string,
    readonly payload?: unknown,
  ) {
    super(message);
  }

  static async from(response: Response): Promise<AguiHttpError> {
    const payload = (await response.json().catch(() => undefined)) as { message?: unknown; code?: unknown } | undefined;
    // Nest's ValidationPipe answers with a list of messages.
    const sentences = [payload?.message].flat().filter((each) => typeof each === 'string');
    const message = sentences.join('; ') || `HTTP ${response.status}`;
    const code = typeof payload?.code === 'string' ? payload.code : undefined;
    return new AguiHttpError(message, response.status, code, payload);
  }
}
