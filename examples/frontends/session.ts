// Stand-ins for an app's own router and login.

const address = new URL(location.href);

/** Kept in the address, so that a reload opens the same thread. */
export const threadId: string = address.searchParams.get('thread') ?? crypto.randomUUID();
address.searchParams.set('thread', threadId);
history.replaceState(null, '', address);

export const agentName: string = address.searchParams.get('agent') ?? 'support';

const token = sessionStorage.getItem('token') ?? prompt('Bearer token') ?? '';
if (token) sessionStorage.setItem('token', token);
export const headers: Record<string, string> = { Authorization: `Bearer ${token}` };
