import { Injectable, Scope, type OnModuleInit, type Type } from '@nestjs/common';
import { ContextIdFactory, DiscoveryService, ModuleRef, REQUEST, type ContextId } from '@nestjs/core';

/** Gives the instance for a request: the same one each time, unless the provider is request-scoped. */
export type Locator<T> = (request: object) => T | Promise<T>;

type Wrapper = ReturnType<DiscoveryService['getProviders']>[number];

/** Finds the app's own provider of a class, or else creates the class with the module's imports. */
@Injectable()
export class ProviderResolver {
  private readonly contexts = new WeakMap<object, ContextId>();
  private readonly located = new Map<unknown, Promise<Locator<unknown>>>();

  constructor(
    private readonly discovery: DiscoveryService,
    private readonly moduleRef: ModuleRef,
  ) {}

  locate<T>(source: Type<T> | T): Promise<Locator<T>> {
    if (typeof source !== 'function') return Promise.resolve(() => source);
    if (!this.located.has(source)) {
      const provider = this.providerOf(source);
      this.located.set(source, provider ? Promise.resolve(this.locatorOf(provider)) : this.create(source as Type<T>));
    }
    return this.located.get(source) as Promise<Locator<T>>;
  }

  locatorOf<T>(provider: Wrapper): Locator<T> {
    if (provider.isDependencyTreeStatic() && !provider.isTransient) return () => provider.instance as T;
    return (request) => this.moduleRef.resolve(provider.token as Type<T>, this.contextOf(request), { strict: false });
  }

  private providerOf(token: unknown): Wrapper | undefined {
    return this.discovery.getProviders().find((provider) => provider.token === token);
  }

  private async create<T>(type: Type<T>): Promise<Locator<T>> {
    if (this.needsRequest(type)) return (request) => this.moduleRef.create(type, this.contextOf(request));
    const instance = await this.moduleRef.create(type);
    await (instance as Partial<OnModuleInit>).onModuleInit?.();
    return () => instance;
  }

  private needsRequest(type: Type): boolean {
    const read = <T>(key: string): T | undefined => Reflect.getMetadata(key, type) as T | undefined;
    const injected = read<{ param: unknown }[]>('self:paramtypes')?.map(({ param }) => param) ?? [];
    const tokens = [...(read<unknown[]>('design:paramtypes') ?? []), ...injected];
    return (
      read<{ scope?: Scope }>('scope:options')?.scope === Scope.REQUEST ||
      tokens.some((token) => token === REQUEST || this.providerOf(token)?.isDependencyTreeStatic() === false)
    );
  }

  private contextOf(request: object): ContextId {
    let context = this.contexts.get(request);
    if (!context) {
      this.contexts.set(request, (context = ContextIdFactory.getByRequest(request)));
      this.moduleRef.registerRequestByContextId(request, context);
    }
    return context;
  }
}
