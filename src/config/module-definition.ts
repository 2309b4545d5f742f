import { ConfigurableModuleBuilder, type ConfigurableModuleAsyncOptions } from '@nestjs/common';
import type { AguiOptions } from './options.js';
import { failBoot } from './settings.js';

const SOURCES = ['useFactory', 'useClass', 'useExisting'] as const;
const KEYS = [...SOURCES, 'imports', 'inject'] as const;

/** What `useClass` and `useExisting` name. */
export interface AguiOptionsFactory {
  createAguiOptions(): AguiOptions | Promise<AguiOptions>;
}

export type OptionsSource = Pick<
  ConfigurableModuleAsyncOptions<AguiOptions, 'createAguiOptions'>,
  (typeof KEYS)[number]
>;

/** `GIVEN_OPTIONS` injects the options as the app gave them, before validation. */
export const { ConfigurableModuleClass: ConfigurableModule, MODULE_OPTIONS_TOKEN: GIVEN_OPTIONS } =
  new ConfigurableModuleBuilder<AguiOptions>({ moduleName: 'Agui' })
    .setClassMethodName('forRoot')
    .setFactoryMethodName('createAguiOptions')
    .build();

export function checkOptionsSource(source: OptionsSource): void {
  const strays = Object.keys(source).filter((key) => !(KEYS as readonly string[]).includes(key));
  failBoot(strays.map((key) => `${key} cannot sit beside useFactory; if it is an option, return it from there`));
  if (SOURCES.filter((key) => source[key]).length !== 1) {
    failBoot(['forRootAsync needs exactly one of useFactory, useClass and useExisting']);
  }
}
