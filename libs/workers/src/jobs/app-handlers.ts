import { Injectable, type OnModuleInit, type Type } from '@nestjs/common';
import { DiscoveryService, MetadataScanner } from '@nestjs/core';
import { completeCaller } from '../../../../src/auth/caller.js';
import { classesOf } from '../../../../src/auth/module-lookup.js';
import { ProviderResolver } from '../../../../src/auth/provider-resolver.js';
import type { AguiUser } from '../../../../src/index.js';

type Handler = (event: { user: AguiUser }) => Promise<unknown>;
type Methods = Record<string, Handler>;

/** Finds the app's methods with one decorator. Each has a name, so that one that fails is retried without the others. */
@Injectable()
export abstract class AppHandlers<Event extends { user: AguiUser }> implements OnModuleInit {
  protected abstract readonly metadataKey: string;
  names: string[] = [];
  private readonly byName = new Map<string, Handler>();

  constructor(
    private readonly discovery: DiscoveryService,
    private readonly resolver: ProviderResolver,
  ) {}

  onModuleInit(): void {
    for (const provider of this.discovery.getProviders()) {
      const type = provider.isAlias
        ? undefined
        : classesOf(provider).find((each) => methodsOf(each, this.metadataKey).length);
      const locate = type && this.resolver.locatorOf<Methods>(provider);
      for (const method of type ? methodsOf(type, this.metadataKey) : []) {
        let name = `${type!.name}.${method}`;
        // Two classes can have one name, above all in a minified build.
        while (this.byName.has(name)) name += '+';
        this.byName.set(name, async (event) => (await locate!(completeCaller(event).request))[method](event));
      }
    }
    this.names = [...this.byName.keys()];
  }

  async call(name: string, event: Event): Promise<void> {
    const handler = this.byName.get(name);
    // During a deploy, another replica may have it.
    if (!handler) throw new Error(`This replica has no handler ${name}.`);
    await handler(event);
  }
}

function methodsOf({ prototype }: Type, metadataKey: string): string[] {
  const methods = prototype as Methods | undefined;
  if (!methods) return [];
  return new MetadataScanner()
    .getAllMethodNames(methods)
    .filter((name) => Reflect.hasMetadata(metadataKey, methods[name]));
}
