import {
  Injectable,
  Scope,
  type BeforeApplicationShutdown,
  type OnApplicationBootstrap,
  type OnApplicationShutdown,
  type Type,
} from '@nestjs/common';
import { ContextIdFactory, DiscoveryService, ModuleRef, type ContextId } from '@nestjs/core';
import { failBoot } from '../config/settings.js';
import { CreatedInstances } from './created-instances.js';
import {
  dependenciesOf,
  isSingleton,
  moduleRefOf,
  onlyProvider,
  visibleProviders,
  type NestModule,
  type NestProvider,
} from './module-lookup.js';

/** Gives the instance for a request: the same one each time, unless the provider is request-scoped. */
export type Locator<T> = (request: object) => T | Promise<T>;

/** Finds the app's own provider of a class, or else creates the class. */
@Injectable()
export class ProviderResolver implements OnApplicationBootstrap, BeforeApplicationShutdown, OnApplicationShutdown {
  private readonly contexts = new WeakMap<object, ContextId>();
  private readonly locators = new Map<NestModule, Map<Type, Promise<Locator<unknown>>>>();
  private readonly created = new CreatedInstances();

  constructor(
    private readonly discovery: DiscoveryService,
    private readonly moduleRef: ModuleRef,
  ) {}

  /** `from` is the module that names the class. By default it is `AguiModule`, with the `imports` of its options. */
  async locate<T>(source: Type<T> | T, from: NestModule = this.aguiModule()): Promise<Locator<T>> {
    if (typeof source !== 'function') return () => source;
    const type = source as Type<T>;
    const provider = this.providerOf(type, from);
    if (provider) return this.locatorOf(provider);

    const module = this.moduleToCreateIn(type, from);
    const locators = this.locators.get(module) ?? new Map<Type, Promise<Locator<unknown>>>();
    this.locators.set(module, locators);
    if (!locators.has(type)) locators.set(type, this.create(type, module));
    return locators.get(type) as Promise<Locator<T>>;
  }

  /** The nearest provider: one that the module can inject, a guard that Nest made for it, or the app's only one. */
  providerOf(type: Type, from: NestModule): NestProvider | undefined {
    const anywhere = (): NestProvider[] => this.discovery.getProviders().filter(({ token }) => token === type);
    return (
      onlyProvider(visibleProviders(from, type), from) ?? from.injectables.get(type) ?? onlyProvider(anywhere(), from)
    );
  }

  locatorOf<T>(provider: NestProvider): Locator<T> {
    if (isSingleton(provider)) return () => provider.instance as T;
    const moduleRef = moduleRefOf(provider.host!);
    return (request) => moduleRef.resolve(provider.token as Type<T>, this.contextOf(request), { strict: true });
  }

  onApplicationBootstrap(): Promise<void> {
    return this.created.bootstrap();
  }

  async beforeApplicationShutdown(signal?: string): Promise<void> {
    // Not in onModuleDestroy: live runs are still finishing then, and use these instances.
    await this.created.shutDown('onModuleDestroy');
    await this.created.shutDown('beforeApplicationShutdown', signal);
  }

  onApplicationShutdown(signal?: string): Promise<void> {
    return this.created.shutDown('onApplicationShutdown', signal);
  }

  private aguiModule(): NestModule {
    return this.discovery.getProviders().find(({ instance }) => instance === this.moduleRef)!.host!;
  }

  /** `AguiModule`, so that agents share the instance, unless `from` has its own provider of a dependency. */
  private moduleToCreateIn(type: Type, from: NestModule): NestModule {
    const agui = this.aguiModule();
    const dependencies = dependenciesOf(type).map((token) => ({
      near: onlyProvider(visibleProviders(from, token), from),
      shared: visibleProviders(agui, token),
    }));
    if (dependencies.every(({ near, shared }) => !near || near === shared[0])) return agui;
    const missing = dependencies.find(({ near, shared }) => !near && shared.length)?.shared[0];
    if (missing) {
      const remedy = `import ${missing.host!.name} in ${from.name} too`;
      failBoot([`${type.name} needs providers of both ${from.name} and ${missing.host!.name}; ${remedy}`]);
    }
    return from;
  }

  private async create<T>(type: Type<T>, module: NestModule): Promise<Locator<T>> {
    const moduleRef = moduleRefOf(module);
    const dependencies = dependenciesOf(type).map((token) => onlyProvider(visibleProviders(module, token), module));
    const { scope } = (Reflect.getMetadata('scope:options', type) ?? {}) as { scope?: Scope };
    if (scope === Scope.REQUEST || dependencies.some((provider) => provider?.isDependencyTreeStatic() === false)) {
      return (request) => moduleRef.create(type, this.contextOf(request));
    }
    const instance = await moduleRef.create(type);
    await this.created.add(instance as object);
    return () => instance;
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
