import { Module, type DynamicModule } from '@nestjs/common';
import { CopilotKitRuntime } from './runtime.js';
import { createRuntimeController } from './runtime.controller.js';
import { SingleRoute } from './single-route.js';
import { CopilotKitThreads } from './threads.js';

export interface AguiCopilotKitOptions {
  /** Where `runtimeUrl` points, under the app's global prefix. The default is `copilotkit`. */
  path?: string;
  /** Applied to the controller, such as the app's `@Public()` or a Swagger tag. */
  controllerDecorators?: ClassDecorator[];
}

/** Serves the agents of `AguiModule` on the routes of CopilotKit's runtime. */
@Module({ providers: [CopilotKitRuntime, CopilotKitThreads, SingleRoute] })
export class AguiCopilotKitModule {
  static forRoot({ path = 'copilotkit', controllerDecorators = [] }: AguiCopilotKitOptions = {}): DynamicModule {
    return { module: AguiCopilotKitModule, controllers: [createRuntimeController(path, controllerDecorators)] };
  }
}
