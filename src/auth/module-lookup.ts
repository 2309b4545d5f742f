import type { Type } from '@nestjs/common';
import { ModuleRef, type DiscoveryService } from '@nestjs/core';
import { failBoot } from '../config/settings.js';

export type NestProvider = ReturnType<DiscoveryService['getProviders']>[number];
export type NestModule = NonNullable<NestProvider['host']>;

type Token = NestProvider['token'];

/** The providers of a token that a module can inject: its own, else its imports', else those of global modules. */
export function visibleProviders(module: NestModule, token: Token): NestProvider[] {
  const own = module.providers.get(token);
  if (own) return [own];
  const exportedBy = (modules: NestModule[]): NestProvider[] => modules.flatMap((one) => exported(one, token));
  const imports = [...module.imports];
  const local = exportedBy(imports.filter(({ isGlobal }) => !isGlobal));
  return local.length ? local : exportedBy(imports);
}

function exported(module: NestModule, token: Token, seen = new Set<NestModule>()): NestProvider[] {
  if (seen.has(module)) return [];
  seen.add(module);
  const own = module.exports.has(token) && module.providers.get(token);
  if (own) return [own];
  const passedOn = [...module.imports].filter(({ metatype }) => module.exports.has(metatype));
  return passedOn.flatMap((inner) => exported(inner, token, seen));
}

export function isSingleton(provider: NestProvider): boolean {
  return provider.isDependencyTreeStatic() && !provider.isTransient;
}

/** Stops the boot if there are several, since a guess could give an agent another module's database. */
export function onlyProvider(providers: NestProvider[], wantedBy: NestModule): NestProvider | undefined {
  const distinct = new Set<unknown>(providers.map((one): unknown => (isSingleton(one) ? one.instance : one)));
  if (distinct.size > 1) {
    const modules = [...new Set(providers)].map(({ host }) => host!.name).join(' and ');
    const remedy = `provide it in ${wantedBy.name}, or import there just one module that exports it`;
    failBoot([`${String(providers[0].name)} is provided by both ${modules}; ${remedy}`]);
  }
  return providers[0];
}

/** The tokens that a class injects, through its constructor or its properties. */
export function dependenciesOf(type: Type): Token[] {
  const read = <T>(key: string): T[] => (Reflect.getMetadata(key, type) ?? []) as T[];
  const parameters = [...read<unknown>('design:paramtypes')];
  for (const { index, param } of read<{ index: number; param: unknown }>('self:paramtypes')) parameters[index] = param;
  const properties = read<{ type: unknown }>('self:properties_metadata').map((property) => property.type);
  return [...parameters, ...properties]
    .map((token) => ((token as { forwardRef?: () => unknown } | undefined)?.forwardRef?.() ?? token) as Token)
    .filter((token) => token !== ModuleRef); // Every module has its own, so it says nothing about which to use.
}

export function moduleRefOf(module: NestModule): ModuleRef {
  return module.getProviderByKey<ModuleRef>(ModuleRef).instance;
}

/** What the provider's class may be. A value or factory provider shows it only through its instance or token. */
export function classesOf({ metatype, instance, token }: NestProvider): Type[] {
  const candidates = [metatype, (instance as object | undefined)?.constructor, token];
  return candidates.filter((candidate) => typeof candidate === 'function') as Type[];
}
