import { createRemoteJWKSet, errors, type JWTVerifyGetKey } from 'jose';
import { AguiException } from '../../../src/index.js';

const DISCOVERY_TIMEOUT_MS = 5000;
/** These say something about the token. Any other failure to get a key is the provider's. */
const TOKEN_FAULTS = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];

export interface KeySource {
  issuer: string;
  /** Default: the `jwks_uri` of the issuer's OpenID configuration. */
  jwksUri?: string;
  /** The least time between two fetches that an unknown key id causes. Default: 30 s. */
  cooldownMs?: number;
}

/** The provider's keys, cached and fetched again when it rotates them. */
export function signingKeys({ issuer, jwksUri, cooldownMs }: KeySource): JWTVerifyGetKey {
  const connect = async (): Promise<JWTVerifyGetKey> =>
    createRemoteJWKSet(new URL(jwksUri ?? (await discover(issuer))), { cooldownDuration: cooldownMs });
  let keys: Promise<JWTVerifyGetKey> | undefined;
  return async (header, token) => {
    try {
      keys ??= connect().catch((error: unknown) => {
        keys = undefined;
        throw error;
      });
      return await (
        await keys
      )(header, token);
    } catch (error) {
      if (TOKEN_FAULTS.some((fault) => error instanceof fault)) throw error;
      // A 401 would make clients drop a session that is valid.
      throw new AguiException(
        503,
        'identity_provider_unavailable',
        'The token cannot be checked now. Try again shortly.',
        { cause: error },
      );
    }
  };
}

async function discover(issuer: string): Promise<string> {
  const url = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
  const response = await fetch(url, { signal: AbortSignal.timeout(DISCOVERY_TIMEOUT_MS) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}.`);
  const { jwks_uri: jwksUri } = (await response.json()) as { jwks_uri?: string };
  if (!jwksUri) throw new Error(`${url} names no jwks_uri.`);
  return jwksUri;
}
