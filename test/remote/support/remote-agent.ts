import { AguiAgent, type AguiRun } from 'nestjs-agui';
import { RemoteAdapter } from 'nestjs-agui/remote';

type Settings = Partial<Parameters<typeof AguiAgent>[0]>;

export function remoteAgent(name: string, create: (run: AguiRun) => unknown, settings: Settings = {}) {
  @AguiAgent({ name, adapter: RemoteAdapter, ...settings })
  class Agent {
    create(run: AguiRun) {
      return create(run);
    }
  }
  return Agent;
}
