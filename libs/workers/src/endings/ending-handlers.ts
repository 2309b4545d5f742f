import { Injectable, type OnModuleInit, type Type } from '@nestjs/common';
import { DiscoveryService, MetadataScanner } from '@nestjs/core';
import { completeCaller } from '../../../../src/auth/caller.js';
import { classesOf } from '../../../../src/auth/module-lookup.js';
import { ProviderResolver } from '../../../../src/auth/provider-resolver.js';
import { RUN_ENDED_METADATA, type AguiRunEnded } from './run-ended.decorator.js';

type Handler = (ended: AguiRunEnded) => Promise<unknown>;
type Methods = Record<string, Handler>;

/** Finds the app's `@OnAguiRunEnded` methods. Each has a name, so that one that fails is retried without the others. */
@Injectable()
export class EndingHandlers implements OnModuleInit {
  names: string[] = [];
  private readonly byName = new Map<string, Handler>();

  constructor(
    private readonly discovery: DiscoveryService,
    private readonly resolver: ProviderResolver,
  ) {}

  onModuleInit(): void {
    for (const provider of this.discovery.getProviders()) {
      const type = provider.isAlias ? undefined : classesOf(provider).find((each) => methodsOf(each).length);
      const locate = type && this.resolver.locatorOf<Methods>(provider);
      for (const method of type ? methodsOf(type) : []) {
        let name = `${type!.name}.${method}`;
        // Two classes can have one name, above all in a minified build.
        while (this.byName.has(name)) name += '+';
        this.byName.set(name, async (ended) => (await locate!(completeCaller(ended).request))[method](ended));
      }
    }
    this.names = [...this.byName.keys()];
  }

  async call(name: string, ended: AguiRunEnded): Promise<void> {
    const handler = this.byName.get(name);
    // During a deploy, another replica may have it.
    if (!handler) throw new Error(`This replica has no handler ${name}.`);
    await handler(ended);
  }
}

function methodsOf({ prototype }: Type): string[] {
  const methods = prototype as Methods | undefined;
  if (!methods) return [];
  return new MetadataScanner()
    .getAllMethodNames(methods)
    .filter((name) => Reflect.hasMetadata(RUN_ENDED_METADATA, methods[name]));
}
