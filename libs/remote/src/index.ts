export type { RemoteEndpoint, RemoteOptions } from './options.js';
export type { RemoteTarget } from './relay.js';
export { RemoteAdapter } from './remote.adapter.js';
