import { AguiClient, type AguiClientConfig } from 'nestjs-agui/client';

// A stand-in for an app's own login.

export const agentName: string = new URLSearchParams(location.search).get('agent') ?? 'support';

export function connectionFor(token: string): AguiClientConfig {
  return { url: '/agui', headers: { Authorization: `Bearer ${token}` } };
}

export function savedToken(): string | null {
  return sessionStorage.getItem('token');
}

/** Rejects if the server refuses the token. */
export async function signIn(token: string): Promise<void> {
  await new AguiClient(connectionFor(token)).agents();
  sessionStorage.setItem('token', token);
}

/** Leaves nothing for the next user: no token, no tool result, and no thread in the address. */
export function signOut(): void {
  sessionStorage.clear();
  location.replace(addressOf(undefined));
}

export function threadInAddress(): string | undefined {
  return new URLSearchParams(location.search).get('thread') || undefined;
}

export function addressOf(threadId: string | undefined): URL {
  const address = new URL(location.href);
  if (threadId) address.searchParams.set('thread', threadId);
  else address.searchParams.delete('thread');
  return address;
}
