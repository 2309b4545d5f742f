import { Injectable } from '@nestjs/common';
import { completeCaller, ownerOf, toUser } from '../../../../src/auth/caller.js';
import type { AguiCaller, AguiUser } from '../../../../src/index.js';
import { refusal } from '../../../../src/protocol/errors.js';
import type { ThreadOwner } from '../../../../src/sessions/stored.js';
import { WorkerSettings } from '../workers.options.js';

/** What is stored of a user. */
export function bareUser({ userId, tenant }: ThreadOwner): AguiUser {
  return { id: userId, tenant: tenant || undefined } as AguiUser;
}

/** Rebuilds a thread's owner through the app's `loadUser`, since no token or role is ever stored. */
@Injectable()
export class UserLoader {
  constructor(private readonly settings: WorkerSettings) {}

  async find(owner: ThreadOwner): Promise<AguiUser | undefined> {
    const user = toUser(await this.settings.loadUser(bareUser(owner)));
    const found = user && ownerOf(user);
    // Tools would otherwise act for one user in another's thread.
    if (found && (found.userId !== owner.userId || found.tenant !== owner.tenant))
      throw new Error('loadUser must return the user that it is asked for, with the same id and tenant.');
    return user;
  }

  async caller(owner: ThreadOwner): Promise<Required<AguiCaller>> {
    const user = await this.find(owner);
    if (!user) throw refusal('forbidden', 'The user of this run no longer has access.');
    return completeCaller({ user });
  }
}
