import { Injectable, type OnModuleInit } from '@nestjs/common';
import { ProviderResolver, type Locator } from '../auth/provider-resolver.js';
import { AguiSettings } from '../config/options.js';
import type { AguiInterceptor, ValueSource } from '../interfaces/interceptor.js';
import type { AguiCaller } from '../interfaces/user.js';
import type { StoredInterrupt } from '../sessions/stored-interrupt.js';

/** The app's interceptors, for one caller at a time. */
@Injectable()
export class InterceptorsService implements OnModuleInit {
  private locators: Locator<AguiInterceptor>[] = [];

  constructor(
    private readonly settings: AguiSettings,
    private readonly resolver: ProviderResolver,
  ) {}

  async onModuleInit(): Promise<void> {
    this.locators = await Promise.all(this.settings.interceptors.map((source) => this.resolver.locate(source)));
  }

  /** Outermost first. */
  async resolve({ request }: Required<AguiCaller>): Promise<AguiInterceptor[]> {
    const interceptors: AguiInterceptor[] = [];
    for (const locate of this.locators) interceptors.push(await locate(request));
    return interceptors;
  }

  async interceptValue(
    caller: Required<AguiCaller>,
    threadId: string,
    kind: ValueSource['kind'],
    value: unknown,
  ): Promise<unknown> {
    for (const interceptor of await this.resolve(caller)) {
      if (interceptor.interceptValue)
        value = await interceptor.interceptValue(value, { kind, user: caller.user, threadId });
    }
    return value;
  }

  /** The interrupts with their answers as clients may see them. */
  async shown(caller: Required<AguiCaller>, threadId: string, stored: StoredInterrupt[]): Promise<StoredInterrupt[]> {
    if (!this.locators.length) return stored;
    const shown: StoredInterrupt[] = [];
    for (const entry of stored) {
      const { answer } = entry;
      if (answer?.payload === undefined) shown.push(entry);
      else {
        const payload = await this.interceptValue(caller, threadId, 'answer', structuredClone(answer.payload));
        shown.push({ ...entry, answer: { ...answer, payload } });
      }
    }
    return shown;
  }
}
