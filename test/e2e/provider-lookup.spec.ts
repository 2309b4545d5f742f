import { Inject, Injectable, Module, Scope, UseGuards, type ModuleMetadata } from '@nestjs/common';
import { AguiAgent, AguiTool } from 'nestjs-agui';
import { startApp, userMessage, type AppSetup } from '../support/app.js';
import { textOf } from '../support/sse.js';

function moduleOf(name: string, metadata: ModuleMetadata) {
  const type = { [name]: class {} }[name];
  Module(metadata)(type);
  return type;
}
const database = (name: string) => ({ provide: 'db', useValue: name });
const providing = (name: string, ...classes: any[]) =>
  moduleOf(name, { providers: [database(name), ...classes], exports: classes });

async function answers(setup: AppSetup, ...agents: string[]) {
  const app = await startApp(setup);
  const ask = async (agent: string) => textOf(await app.run(agent, { messages: [userMessage('hi')] }));
  return Promise.all(agents.map(ask)).finally(app.close);
}

describe.each([
  ['singleton', Scope.DEFAULT],
  ['request-scoped', Scope.REQUEST],
])('%s classes', (_, scope) => {
  @Injectable({ scope })
  class Guard {
    @Inject('db') db: string;
    canActivate = (context) => (context.switchToHttp().getRequest().user.guardedBy = this.db);
  }

  @Injectable({ scope })
  class Tools {
    constructor(@Inject('db') readonly db: string) {}
    @AguiTool({ description: 'Names the database' })
    where(_args, { user }) {
      return `${this.db}/${user.guardedBy}`;
    }
  }

  function agent(name: string, guards: any[] = []) {
    @AguiAgent({ name, tools: [Tools] })
    @UseGuards(...guards)
    class Agent {
      async run(run) {
        return JSON.stringify(await run.callTool('where', {}));
      }
    }
    return Agent;
  }
  const saying = (...texts: string[]) => texts.map((text) => expect.stringContaining(text));

  test("come from the agent's module, then from what its imports export", async () => {
    const own = (name: string) => moduleOf(name, { providers: [database(name), Tools, Guard, agent(name, [Guard])] });
    const shared = providing('shared', Tools);
    const relay = moduleOf('relay', { imports: [shared], exports: [shared] });
    const importer = moduleOf('importer', {
      imports: [relay],
      providers: [database('importer'), agent('importer', [Guard])],
    });
    expect(await answers({ imports: [own('live'), importer, own('sandbox')] }, 'live', 'sandbox', 'importer')).toEqual(
      saying('live/live', 'sandbox/sandbox', 'shared/importer'),
    );
  });

  test("that no module provides get their dependencies from the agent's module, then from forRoot's imports", async () => {
    const live = moduleOf('live', { providers: [database('live')], exports: ['db'] });
    const sandbox = moduleOf('sandbox', { providers: [database('sandbox'), agent('sandbox')] });
    const setup = { options: { imports: [live] }, imports: [sandbox], providers: [agent('plain')] };
    expect(await answers(setup, 'sandbox', 'plain')).toEqual(saying('sandbox/', 'live/'));
  });

  test('stop the boot if two modules have an equal claim', async () => {
    const imports = [providing('live', Tools, Guard), providing('sandbox', Tools, Guard)];
    const apart = moduleOf('apart', { providers: [agent('a')] });
    const setups: AppSetup[] = [
      { imports, providers: [agent('a')] },
      { imports: [...imports, apart] },
      { imports, options: { guards: [Guard] } },
    ];
    for (const setup of setups) await expect(answers(setup)).rejects.toThrow(/(Tools|Guard) .* live and sandbox/);
  });

  test("that options name come from forRoot's imports first", async () => {
    const chosen = providing('chosen', Guard);
    const imports = [providing('before', Guard), chosen, providing('after', Guard, Tools)];
    const options = {
      guards: [{ canActivate: (c) => (c.getArgByIndex(0).user = { id: 'ann' }) }, Guard],
      imports: [chosen],
    };
    const setup = { imports, providers: [agent('a')], options: { ...options, user: (request) => request.user } };
    expect(await answers(setup, 'a')).toEqual(saying('after/chosen'));
  });
});

test('a class that the module creates gets every lifecycle hook once, and is destroyed after its runs', async () => {
  const calls: string[] = [];
  class Tools {
    onModuleInit = () => calls.push('init');
    onApplicationBootstrap = () => calls.push('bootstrap');
    onModuleDestroy = () => calls.push('destroy');
    beforeApplicationShutdown = () => calls.push('before shutdown');
    onApplicationShutdown = () => calls.push('shutdown');
    @AguiTool({ description: 'Takes a while' })
    async work() {
      await new Promise((resolve) => setTimeout(resolve, 100));
      calls.push('worked');
    }
  }
  const modules = ['one', 'two'].map((name) => {
    @AguiAgent({ name, tools: [Tools] })
    class Agent {
      async run(run) {
        await run.callTool('work', {});
      }
    }
    return moduleOf(name, { providers: [Agent] });
  });
  const app = await startApp({ imports: modules, options: { shutdown: { graceMs: 20_000 } } });
  const response = await app.post('one', { messages: [userMessage('hi')] });
  await Promise.all([response.text(), app.close()]);
  expect(calls).toEqual(['init', 'bootstrap', 'worked', 'destroy', 'before shutdown', 'shutdown']);
});
