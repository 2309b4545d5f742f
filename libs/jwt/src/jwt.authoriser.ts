import { errors, type JWTPayload } from 'jose';
import { type AguiAuthoriser, type AguiUser } from '../../../src/index.js';
import { isRecord } from '../../adapter/src/index.js';
import { checkOptions, TENANT_PLACEHOLDER, type JwtOptions } from './jwt.options.js';
import { SigningKeys } from './signing-keys.js';
import { ThrottledLog } from './throttled-log.js';

export interface JwtUser extends AguiUser {
  roles: string[];
  claims: JWTPayload;
}

const TENANT_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** Accepts the access tokens of one OpenID Connect provider. */
export class JwtAuthoriser implements AguiAuthoriser {
  private readonly keys: SigningKeys;
  private readonly log = new ThrottledLog();

  constructor(private readonly options: JwtOptions) {
    checkOptions(options);
    // Entra publishes the keys of all tenants under "common".
    this.keys = new SigningKeys({ ...options, issuer: options.issuer.replace(TENANT_PLACEHOLDER, 'common') });
  }

  async authorise(token: string): Promise<JwtUser | null> {
    try {
      return this.userOf(await this.verify(token));
    } catch (error) {
      if (error instanceof errors.JOSEError) {
        const reason = reasonOf(error);
        this.log.write('warn', reason, `A token was refused: ${reason}.`);
        return null;
      }
      // Nest does not log an HttpException.
      this.log.write(
        'error',
        'keys',
        `Cannot get the keys of ${this.options.issuer}: ${String((error as Error).cause)}`,
      );
      throw error;
    }
  }

  private async verify(token: string): Promise<JWTPayload> {
    const { issuer, audience, clientId, tenants, clockToleranceSeconds: clockTolerance = 30 } = this.options;
    const checks = { issuer: tenants ? undefined : issuer, audience, clockTolerance, requiredClaims: ['exp'] };
    const { payload, protectedHeader } = await this.keys.verify(token, checks);
    if (clientId) checkClaim(payload, 'client_id', [clientId].flat().includes(payload.client_id as string));
    // Without an audience, only this says that the token is meant for an API.
    if (!audience) checkClaim(payload, 'token_use', payload.token_use === 'access');
    if (tenants) await this.checkTenant(payload, tenants, protectedHeader.kid);
    return payload;
  }

  private async checkTenant(claims: JWTPayload, tenants: string[] | 'any', kid: string | undefined): Promise<void> {
    const tid = nameIn(claims, 'tid') ?? '';
    const isListed = tenants === 'any' || tenants.some((listed) => listed.trim().toLowerCase() === tid);
    checkClaim(claims, 'tid', TENANT_ID.test(tid) && isListed);
    const isTokenIssuer = (issuer: string): boolean => issuer.replace(TENANT_PLACEHOLDER, tid) === claims.iss;
    checkClaim(claims, 'iss', isTokenIssuer(this.options.issuer));
    const key = kid && (await this.keys.published(kid));
    if (!key || (key.issuer && !isTokenIssuer(key.issuer))) throw new errors.JWKSNoMatchingKey();
  }

  private userOf(claims: JWTPayload): JwtUser {
    const names = this.options.claims ?? {};
    const required = (claim: string): string => {
      const name = nameIn(claims, claim);
      checkClaim(claims, claim, Boolean(name));
      return name!;
    };
    const tenantClaim = this.options.tenants ? 'tid' : names.tenant;
    const listed = claimAt(claims, names.roles ?? 'roles');
    const roles = typeof listed === 'string' ? listed.split(/\s+/) : [listed].flat();
    return {
      id: required(names.id ?? 'sub'),
      tenant: tenantClaim && required(tenantClaim),
      claims,
      roles: roles.filter((role): role is string => typeof role === 'string' && role !== ''),
    } as JwtUser;
  }
}

function checkClaim(claims: JWTPayload, claim: string, isValid: boolean): void {
  if (isValid) return;
  const reason = claimAt(claims, claim) === undefined ? 'missing' : 'check_failed';
  throw new errors.JWTClaimValidationFailed(`unexpected "${claim}" claim`, claims, claim, reason);
}

/** Not the error's message, which can quote the token. */
function reasonOf(error: errors.JOSEError): string {
  if (error instanceof errors.JWTExpired) return 'it has expired';
  if (error instanceof errors.JWKSNoMatchingKey) return 'its issuer publishes no such key';
  if (error instanceof errors.JWSSignatureVerificationFailed) return 'its signature is wrong';
  if (!(error instanceof errors.JWTClaimValidationFailed)) return `it is not a supported JWT (${error.code})`;
  return `its "${error.claim}" claim ${error.reason === 'missing' ? 'is missing' : 'has a value that is not accepted'}`;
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
