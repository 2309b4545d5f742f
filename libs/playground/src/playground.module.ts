import { Module, type DynamicModule } from '@nestjs/common';
import { PlaygroundAssets } from './playground-assets.js';
import { createPlaygroundController } from './playground.controller.js';
import { resolveOptions, type AguiPlaygroundOptions } from './playground.options.js';

/** Serves a chat page for the app's agents. The page holds no data: it calls the guarded routes with a user's token. */
@Module({ providers: [PlaygroundAssets] })
export class AguiPlaygroundModule {
  static forRoot(options: AguiPlaygroundOptions = {}): DynamicModule {
    return { module: AguiPlaygroundModule, controllers: [createPlaygroundController(resolveOptions(options))] };
  }
}
