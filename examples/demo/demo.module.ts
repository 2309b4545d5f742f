import { Injectable, Module, type DynamicModule } from '@nestjs/common';
import type { Model } from '@openai/agents';
import { AguiModule, type AguiAuthoriser, type AguiModuleOptions, type AguiUser } from 'nestjs-agui';
import { AguiCopilotKitModule } from 'nestjs-agui/copilotkit';
import { AguiPlaygroundModule } from 'nestjs-agui/playground';
import { AguiWorkersModule } from 'nestjs-agui/workers';
import { OrderTools } from './order.tools.js';
import { OrdersService } from './orders.service.js';
import { StocktakeAgent } from './stocktake.agent.js';
import { MODEL, SupportAgent } from './support.agent.js';
import { TourAgent } from './tour.agent.js';

const ROLES = new Map([
  ['alice', []],
  ['bob', []],
  ['manager', ['manager']],
]);

/** For the demo only: the token is the user's name. A real app checks a session or a JWT here. */
@Injectable()
class DemoAuthoriser implements AguiAuthoriser {
  authorise(token: string): (AguiUser & { roles: string[] }) | null {
    const roles = ROLES.get(token);
    return roles ? { id: token, roles } : null;
  }
}

@Module({ providers: [OrdersService, OrderTools, SupportAgent, TourAgent, StocktakeAgent] })
export class DemoModule {
  static with(model: Model, database: AguiModuleOptions['database']): DynamicModule {
    return {
      module: DemoModule,
      imports: [
        AguiModule.forRoot({
          authoriser: DemoAuthoriser,
          database,
          state: { enabled: true, agents: ['support'] },
          clientContext: { enabled: true, agents: ['support'] },
          clientTools: { enabled: true },
          rawEvents: true,
        }),
        AguiWorkersModule.forRoot({ loadUser: ({ id }) => new DemoAuthoriser().authorise(id) }),
        AguiPlaygroundModule.forRoot(),
        AguiCopilotKitModule.forRoot(),
      ],
      providers: [{ provide: MODEL, useValue: model }],
    };
  }
}
