import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Module, type DynamicModule, type Type } from '@nestjs/common';
import { AguiAgent, AguiModule, type AguiModuleOptions, type AguiRun } from '../../../../src/index.js';
import { AguiTester, TOOL_AGENT } from './tester.js';

export interface AguiTestingOptions extends AguiModuleOptions {
  /** Providers whose `@AguiTool` methods `callTool` can reach. */
  tools?: Type[];
}

@Module({})
class CleanUpModule {}

/** In place of `AguiModule` in a testing module: it needs no authoriser, and brings a throwaway database. */
@Module({})
export class AguiTestingModule {
  static forRoot({ tools = [], ...options }: AguiTestingOptions = {}): DynamicModule {
    @AguiAgent({ name: TOOL_AGENT, tools })
    class ToolCaller {
      async run(run: AguiRun): Promise<undefined> {
        if (run.messages.at(-1)?.role === 'user') await run.callTool(...(JSON.parse(run.text) as [string, unknown]));
      }
    }

    const directory = options.database || options.repository ? undefined : mkdtempSync(join(tmpdir(), 'agui-testing-'));
    const agui = AguiModule.forRoot({
      ...options,
      ...(!options.authoriser && !options.user && { user: () => undefined }),
      ...(directory && { database: { embedded: directory } }),
      ...(options.agents && tools.length > 0 && { agents: [...options.agents, TOOL_AGENT] }),
    });
    // Of two global modules, Nest shuts down the earlier one last: the directory goes once its database is closed.
    const onApplicationShutdown = (): void => {
      if (directory) rmSync(directory, { recursive: true, force: true });
    };
    const cleanUp = {
      module: CleanUpModule,
      global: true,
      providers: [{ provide: 'clean-up', useValue: { onApplicationShutdown } }],
    };
    return {
      module: AguiTestingModule,
      imports: [cleanUp, agui],
      providers: [AguiTester, ...(tools.length ? [ToolCaller] : [])],
      exports: [AguiTester],
    };
  }
}
