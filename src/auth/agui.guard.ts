import type { IncomingHttpHeaders } from 'node:http';
import {
  createParamDecorator,
  Injectable,
  UseGuards,
  type CanActivate,
  type ExecutionContext,
  type OnModuleInit,
} from '@nestjs/common';
import { AguiSettings, RouteOptions } from '../config/options.js';
import type { AguiAuthoriser, AguiCaller, AguiUser, AguiUserLike } from '../interfaces/user.js';
import { refusal } from '../protocol/errors.js';
import type { ThreadOwner } from '../sessions/stored.js';
import { ownerOf, toUser } from './caller.js';
import { runGuards } from './guards.js';
import { ProviderResolver, type Locator } from './provider-resolver.js';

/**
 * Not a property of the request, because each one added to an Express request costs a hidden class. A value must not
 * lead back to its request: V8 would then keep every request until a full garbage collection.
 */
const users = new WeakMap<object, AguiUser>();

interface Request {
  headers: IncomingHttpHeaders;
  user?: unknown;
}

interface Response {
  header(name: string, value: string): unknown;
}

/** Runs the app's `guards`, then finds the user. There is no way through without one. */
@Injectable()
export class AguiGuard implements CanActivate, OnModuleInit {
  private guards: Locator<CanActivate>[] = [];
  private authoriser?: Locator<AguiAuthoriser>;

  constructor(
    private readonly settings: AguiSettings,
    private readonly routes: RouteOptions,
    private readonly resolver: ProviderResolver,
  ) {}

  async onModuleInit(): Promise<void> {
    this.guards = await Promise.all(this.routes.guards.map((guard) => this.resolver.locate(guard)));
    if (this.settings.authoriser) this.authoriser = await this.resolver.locate(this.settings.authoriser);
  }

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const [request, response] = context.getArgs<[Request, Response]>();
    if (this.guards.length) await runGuards(this.guards, context);
    const user = toUser(
      await (this.authoriser ? this.authorise(this.authoriser, request) : this.settings.user?.(request)),
    );
    if (!user) {
      if (this.authoriser) response.header('WWW-Authenticate', 'Bearer');
      throw refusal(
        'unauthorized',
        this.authoriser ? 'Send a valid token as "Authorization: Bearer <token>".' : 'Sign in first.',
      );
    }
    // Where the guards of agents and tools look for the user.
    request.user ??= user;
    users.set(request, user);
    return true;
  }

  private async authorise(locate: Locator<AguiAuthoriser>, request: Request): Promise<AguiUserLike> {
    const token = /^bearer\s+(\S.*)$/i.exec(request.headers.authorization ?? '')?.[1];
    return token === undefined ? undefined : (await locate(request)).authorise(token, request);
  }
}

/** Whose request this is, once it has passed the guard. */
export function ownerOfRequest(request: object): ThreadOwner | undefined {
  const user = users.get(request);
  return user && ownerOf(user);
}

/** Puts a controller behind the same guard as the module's own routes. */
export function AguiGuarded(): ClassDecorator {
  return UseGuards(AguiGuard);
}

/** The `AguiCaller` of a request to an `@AguiGuarded()` controller. */
export const Caller: () => ParameterDecorator = createParamDecorator(
  (_: unknown, context: ExecutionContext): AguiCaller | undefined => {
    const [request, response] = context.getArgs<[Request, Response]>();
    const user = users.get(request);
    return user && { user, request, response };
  },
);
