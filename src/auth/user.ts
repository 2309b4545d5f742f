/** Augment this interface to type the fields that your authoriser adds. */
export interface AguiUser {
  id: string;
  tenant?: string;
}

export type AguiUserLike = AguiUser | string | number | null | undefined;

/** Turns a bearer token into a user. Nobody means 401; a thrown `HttpException` is the answer. */
export interface AguiAuthoriser {
  authorise(token: string, request: unknown): AguiUserLike | Promise<AguiUserLike>;
}
