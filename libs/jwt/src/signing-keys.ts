import {
  createRemoteJWKSet,
  decodeProtectedHeader,
  errors,
  jwtVerify,
  type JWK,
  type JWTVerifyGetKey,
  type JWTVerifyOptions,
  type JWTVerifyResult,
} from 'jose';
import { AguiException } from '../../../src/index.js';

const DISCOVERY_TIMEOUT_MS = 5000;
/** These say something about the token. Any other failure to get a key is the provider's. */
const TOKEN_FAULTS = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];

type KeySet = ReturnType<typeof createRemoteJWKSet>;

export interface KeySource {
  issuer: string;
  /** Default: the `jwks_uri` of the issuer's OpenID configuration. */
  jwksUri?: string;
  /** The least time between two fetches that an unknown key causes. Default: 30 s. */
  cooldownMs?: number;
}

/** The provider's keys, cached and fetched again when it rotates them. */
export class SigningKeys {
  private keySet?: Promise<KeySet>;

  constructor(private readonly source: KeySource) {}

  async verify(token: string, options: JWTVerifyOptions): Promise<JWTVerifyResult> {
    try {
      return await this.verifyWithCachedKeys(token, options);
    } catch (error) {
      // Without a key id, a wrong signature is the only sign that the provider has a new key.
      const mayBeNew = error instanceof errors.JWSSignatureVerificationFailed && !decodeProtectedHeader(token).kid;
      if (!mayBeNew || (await this.use((keys) => keys.coolingDown))) throw error;
      await this.use((keys) => keys.reload());
      return this.verifyWithCachedKeys(token, options);
    }
  }

  /** The key as the provider published it. Entra adds the issuer that it may sign for. */
  published(kid: string): Promise<(JWK & { issuer?: string }) | undefined> {
    return this.use((keys) => keys.jwks()?.keys.find((key) => key.kid === kid));
  }

  private async verifyWithCachedKeys(token: string, options: JWTVerifyOptions): Promise<JWTVerifyResult> {
    const getKey: JWTVerifyGetKey = (header, jws) => this.use((keys) => keys(header, jws));
    try {
      return await jwtVerify(token, getKey, options);
    } catch (error) {
      if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error;
      for await (const key of error) {
        try {
          return await jwtVerify(token, key, options);
        } catch (failure) {
          if (!(failure instanceof errors.JWSSignatureVerificationFailed)) throw failure;
        }
      }
      throw new errors.JWSSignatureVerificationFailed();
    }
  }

  private async use<T>(work: (keys: KeySet) => T | Promise<T>): Promise<T> {
    try {
      this.keySet ??= connect(this.source).catch((error: unknown) => {
        this.keySet = undefined;
        throw error;
      });
      return await work(await this.keySet);
    } catch (error) {
      if (TOKEN_FAULTS.some((fault) => error instanceof fault)) throw error;
      // A 401 would make clients drop a session that is valid.
      const message = 'The token cannot be checked now. Try again shortly.';
      throw new AguiException(503, 'identity_provider_unavailable', message, { cause: error });
    }
  }
}

async function connect({ issuer, jwksUri, cooldownMs }: KeySource): Promise<KeySet> {
  return createRemoteJWKSet(new URL(jwksUri ?? (await discover(issuer))), { cooldownDuration: cooldownMs });
}

async function discover(issuer: string): Promise<string> {
  const url = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
  const response = await fetch(url, { signal: AbortSignal.timeout(DISCOVERY_TIMEOUT_MS) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}.`);
  const { jwks_uri: jwksUri } = (await response.json()) as { jwks_uri?: string };
  if (!jwksUri) throw new Error(`${url} names no jwks_uri.`);
  return jwksUri;
}
