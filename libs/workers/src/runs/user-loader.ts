import { Injectable } from '@nestjs/common';
import { AgentRegistry } from '../../../../src/agents/agent.registry.js';
import { completeCaller, ownerOf, toUser } from '../../../../src/auth/caller.js';
import type { AguiUser } from '../../../../src/index.js';
import { refusal } from '../../../../src/protocol/errors.js';
import type { RunScope } from '../../../../src/runs/command/run-command.js';
import { RunRequestValidator } from '../../../../src/runs/command/run-request.validator.js';
import type { ThreadOwner } from '../../../../src/sessions/stored.js';
import { withinTimeLimit } from '../jobs/time-limit.js';
import { WorkerSettings } from '../workers.options.js';

export type Access = Pick<RunScope, 'caller' | 'agent'>;

/** What is stored of a user. */
function bareUser({ userId, tenant }: ThreadOwner): AguiUser {
  return { id: userId, tenant: tenant || undefined } as AguiUser;
}

/** Rebuilds a thread's owner through the app's `loadUser`, since no token or role is ever stored. */
@Injectable()
export class UserLoader {
  constructor(
    private readonly settings: WorkerSettings,
    private readonly agents: AgentRegistry,
    private readonly validator: RunRequestValidator,
  ) {}

  /** For the app's handlers, which also hear of a user who is gone. */
  async findOrBare(owner: ThreadOwner): Promise<AguiUser> {
    return (await this.find(owner)) ?? bareUser(owner);
  }

  private async find(owner: ThreadOwner): Promise<AguiUser | undefined> {
    const user = toUser(await this.settings.loadUser(bareUser(owner)));
    const found = user && ownerOf(user);
    // Tools would otherwise act for one user in another's thread.
    if (found && (found.userId !== owner.userId || found.tenant !== owner.tenant))
      throw new Error('loadUser must return the user that it is asked for, with the same id and tenant.');
    return user;
  }

  /** The owner and the agent, if the one may still use the other. */
  access(owner: ThreadOwner, agent: string): Promise<Access> {
    return withinTimeLimit('loadUser, canAccess or a guard', this.authorise(owner, agent));
  }

  private async authorise(owner: ThreadOwner, agent: string): Promise<Access> {
    // During a deploy, another replica may already have it, so this is no refusal.
    if (!this.agents.has(agent)) throw new Error(`This replica has no agent ${JSON.stringify(agent)}.`);
    const user = await this.find(owner);
    if (!user) throw refusal('forbidden', 'The user of this run no longer has access.');
    const caller = completeCaller({ user });
    return { caller, agent: await this.validator.authorise(caller, agent) };
  }
}
