import { Logger } from '@nestjs/common';
import { errors, jwtVerify, type JWTPayload, type JWTVerifyGetKey } from 'jose';
import { isRecord, type AguiAuthoriser, type AguiUser } from '../../../src/index.js';
import { signingKeys, type KeySource } from './signing-keys.js';

export interface JwtOptions extends KeySource {
  audience: string | string[];
  /** Claim names, or dotted paths such as `realm_access.roles`. With `tenant`, a token must have that claim. */
  claims?: { id?: string; tenant?: string; roles?: string };
  /** Default: 30. */
  clockToleranceSeconds?: number;
}

export interface JwtUser extends AguiUser {
  roles: string[];
  claims: JWTPayload;
}

const FAILURE_LOG_INTERVAL_MS = 10_000;

/** Accepts the access tokens of one OpenID Connect provider. */
export class JwtAuthoriser implements AguiAuthoriser {
  private readonly keys: JWTVerifyGetKey;
  private loggedAt = -Infinity;

  constructor(private readonly options: JwtOptions) {
    const audiences = [options.audience].flat();
    if (!options.issuer || !audiences.length || !audiences.every(Boolean)) {
      throw new Error(
        'JwtAuthoriser needs an issuer and an audience; without them, tokens made for other apps would pass.',
      );
    }
    if (!URL.canParse(options.jwksUri ?? options.issuer))
      throw new Error('JwtAuthoriser needs a URL as its jwksUri or issuer.');
    if (Object.values(options.claims ?? {}).includes(''))
      throw new Error('JwtAuthoriser was given an empty claim name.');
    this.keys = signingKeys(options);
  }

  async authorise(token: string): Promise<JwtUser | null> {
    const claims = await this.verify(token);
    if (!claims) return null;
    const { id: idClaim = 'sub', roles: rolesClaim = 'roles', tenant: tenantClaim } = this.options.claims ?? {};
    const id = nameIn(claims, idClaim);
    const tenant = tenantClaim && nameIn(claims, tenantClaim);
    if (!id || (tenantClaim && !tenant)) return null;
    const listed = claimAt(claims, rolesClaim);
    const roles = typeof listed === 'string' ? listed.split(/\s+/) : [listed].flat();
    return {
      id,
      tenant,
      claims,
      roles: roles.filter((role): role is string => typeof role === 'string' && role !== ''),
    } as JwtUser;
  }

  private async verify(token: string): Promise<JWTPayload | undefined> {
    const { issuer, audience, clockToleranceSeconds: clockTolerance = 30 } = this.options;
    try {
      return (await jwtVerify(token, this.keys, { issuer, audience, clockTolerance, requiredClaims: ['exp'] })).payload;
    } catch (error) {
      if (error instanceof errors.JOSEError) return undefined;
      this.report(error as Error);
      throw error;
    }
  }

  /** Nest does not log an HttpException, and every request meets the same one. */
  private report({ cause }: Error): void {
    if (Date.now() - this.loggedAt < FAILURE_LOG_INTERVAL_MS) return;
    this.loggedAt = Date.now();
    new Logger(JwtAuthoriser.name).error(`Cannot get the keys of ${this.options.issuer}: ${String(cause)}`);
  }
}

function claimAt(claims: JWTPayload, path: string): unknown {
  // Namespaced claims are URLs, which have dots of their own.
  return (
    claims[path] ??
    path.split('.').reduce<unknown>((holder, key) => (isRecord(holder) ? holder[key] : undefined), claims)
  );
}

function nameIn(claims: JWTPayload, path: string): string | undefined {
  const value = claimAt(claims, path);
  return typeof value === 'string' || Number.isSafeInteger(value) ? String(value) : undefined;
}
