/** Apart from `AguiUser`, so that an app can give `roles` its own type there. */
interface WithRoles {
  /** What `approvers` are matched against: a list or a set of names, or one name. */
  roles?: unknown;
}

/** Augment this interface to type the fields that your authoriser adds. */
export interface AguiUser extends WithRoles {
  id: string;
  tenant?: string;
}

export type AguiUserLike = AguiUser | string | number | null | undefined;

/** Turns a bearer token into a user. Nobody means 401; a thrown `HttpException` is the answer. */
export interface AguiAuthoriser {
  authorise(token: string, request: unknown): AguiUserLike | Promise<AguiUserLike>;
}

/** Whom a call is made for. Guards and request-scoped providers get `request`, or else `{ user, headers }`. */
export interface AguiCaller {
  user: AguiUser;
  request?: object;
  response?: object;
}
