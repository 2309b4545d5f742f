import { Logger } from '@nestjs/common';

type ShutdownHook = 'onModuleDestroy' | 'beforeApplicationShutdown' | 'onApplicationShutdown';
type Hooks = Partial<Record<'onModuleInit' | 'onApplicationBootstrap' | ShutdownHook, (signal?: string) => unknown>>;

/** Calls the lifecycle hooks of instances that Nest does not know, because no module provides them. */
export class CreatedInstances {
  private readonly instances: Hooks[] = [];

  async add(instance: Hooks): Promise<void> {
    await instance.onModuleInit?.();
    this.instances.push(instance);
  }

  async bootstrap(): Promise<void> {
    for (const instance of this.instances) await instance.onApplicationBootstrap?.();
  }

  /** A hook that fails does not keep the others, or the database, from closing. */
  async shutDown(hook: ShutdownHook, signal?: string): Promise<void> {
    for (const instance of this.instances.toReversed()) {
      try {
        await instance[hook]?.(signal);
      } catch (error) {
        new Logger(instance.constructor.name).error(`${hook} failed: ${String(error)}`);
      }
    }
  }
}
