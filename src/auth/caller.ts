import type { AguiCaller, AguiUser, AguiUserLike } from '../interfaces/user.js';
import { isStorableId } from '../protocol/input.js';
import type { ThreadOwner } from '../sessions/stored.js';

const MAX_LENGTH = 256;

function identifier(value: unknown, field: string): string {
  const text = typeof value === 'number' && Number.isSafeInteger(value) ? String(value) : value;
  if (typeof text === 'string' && isStorableId(text) && text.length <= MAX_LENGTH) return text;
  // Storing it as something else could give two users one identity.
  throw new Error(`A user's ${field} must be an integer, or text of at most ${MAX_LENGTH} printable characters.`);
}

export function toUser(found: AguiUserLike | false): AguiUser | undefined {
  if (found === null || found === undefined || found === false || found === '') return undefined;
  if (typeof found !== 'object') return { id: identifier(found, 'id') } as AguiUser;
  const id = identifier(found.id, 'id');
  const tenant = (found.tenant ?? '') === '' ? undefined : identifier(found.tenant, 'tenant');
  if (id === found.id && tenant === found.tenant) return found;
  return Object.assign(Object.create(Object.getPrototypeOf(found) as object) as AguiUser, found, { id, tenant });
}

export function completeCaller({ user: given, request, response = {} }: AguiCaller): Required<AguiCaller> {
  const user = toUser(given);
  if (!user) throw new Error('A call to AguiService needs a user.');
  return { user, request: request ?? { user, headers: {} }, response };
}

export function ownerOf(user: AguiUser): ThreadOwner {
  return { tenant: user.tenant ?? '', userId: user.id };
}
