/** An AG-UI endpoint. `headers` are the only ones of yours that it gets. */
export interface RemoteEndpoint {
  url: string | URL;
  headers?: Record<string, string>;
}

/** The `options` of an `@AguiAgent` whose adapter is `RemoteAdapter`. */
export interface RemoteOptions {
  /** How long an endpoint may take to send its response headers. */
  connectTimeoutMs?: number;
  /** How long the remote may be silent. For an endpoint, a comment counts as a sign of life. */
  idleTimeoutMs?: number;
  /** The longest event that an endpoint may send, in characters. */
  maxEventLength?: number;
  maxResponseBytes?: number;
  /** How often one run may call the remote. Each step of `@AguiTool` calls needs one more. */
  maxRequests?: number;
}

export type RemoteLimits = Required<RemoteOptions>;

const defaults: RemoteLimits = {
  connectTimeoutMs: 30_000,
  idleTimeoutMs: 300_000,
  // A snapshot may repeat the whole transcript, attachments included.
  maxEventLength: 64 * 2 ** 20,
  maxResponseBytes: 256 * 2 ** 20,
  maxRequests: 20,
};

// Node turns a longer timer into one of 1 ms.
const largest = 2 ** 31 - 1;

export function remoteLimits(options: RemoteOptions = {}): RemoteLimits {
  const limits = { ...defaults };
  for (const [name, value] of Object.entries(options) as [keyof RemoteLimits, number | undefined][]) {
    if (!Object.hasOwn(defaults, name)) {
      throw new Error(`RemoteAdapter has no option "${name}". It has ${Object.keys(defaults).join(', ')}.`);
    }
    if (value === undefined) continue;
    if (!Number.isInteger(value) || value < 1 || value > largest) {
      throw new Error(`The RemoteAdapter option "${name}" must be a whole number from 1 to ${largest}.`);
    }
    limits[name] = value;
  }
  return limits;
}
