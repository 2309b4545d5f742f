import { Module, type INestApplication, type Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import {
  AguiAgent,
  AguiModule,
  type AguiAuthoriser,
  type AguiInterceptor,
  type AguiModuleOptions,
} from '../../../../src/index.js';
import type { AdapterFixture, FixtureKit } from './fixture.js';
import { ContractTools, ToolLog } from './tools.js';

export type ContractAgent = 'plain' | 'nativeApproval' | 'handoff' | 'subagent' | 'typed' | 'hosted';
export type ContractDatabase = AguiModuleOptions['database'];

export const tokenOf = (user: string): string => `token-of-${user}`;

class ContractAuthoriser implements AguiAuthoriser {
  authorise(token: string): string {
    return token.replace(tokenOf(''), '');
  }
}

/** Starts an app on loopback with newly built agents and a new adapter, so nothing but the database is inherited. */
export async function startContractApp(
  fixture: AdapterFixture,
  kit: FixtureKit,
  database: ContractDatabase,
  log: ToolLog,
  interceptors: AguiInterceptor[],
): Promise<INestApplication> {
  const { plain, nativeApproval, handoff, subagent, typed, hosted, unsupported = {} } = fixture;
  const agents: Type[] = [];
  for (const [name, build] of Object.entries({
    plain,
    nativeApproval,
    handoff: handoff?.build,
    subagent: subagent?.build,
    typed: typed?.build,
    hosted,
  })) {
    if (build) agents.push(serve(name, await build(kit), fixture));
  }
  const builtIn = { enabled: !unsupported.serverTools };
  const agui = AguiModule.forRoot({
    authoriser: ContractAuthoriser,
    database,
    interceptors,
    state: builtIn,
    clientContext: builtIn,
    clientTools: { enabled: !unsupported.frontendTools },
  });

  @Module({
    imports: [agui],
    providers: [...agents, fixture.adapter, ContractTools, { provide: ToolLog, useValue: log }],
  })
  class ContractModule {}

  const app = await NestFactory.create(ContractModule, {
    logger: process.env.AGUI_CONTRACT_LOG ? undefined : false,
    abortOnError: false,
    forceCloseConnections: true,
  });
  await app.listen(0, '127.0.0.1');
  return app;
}

function serve(name: string, agent: unknown, { adapter, options, unsupported }: AdapterFixture): Type {
  @AguiAgent({ name, adapter, options, tools: unsupported?.serverTools ? [] : [ContractTools] })
  class SharedAgent {
    create(): unknown {
      return agent;
    }
  }
  return SharedAgent;
}
