import type { KeySource } from './signing-keys.js';

/** Stands for the tenant in the issuer of a multi-tenant Entra app. */
export const TENANT_PLACEHOLDER = '{tenantid}';

export interface JwtOptions extends KeySource {
  /** Set this, `clientId` or both. */
  audience?: string | string[];
  /** Checks the `client_id` claim. Cognito's access tokens have it in place of an audience. */
  clientId?: string | string[];
  /** The Entra tenants whose users may sign in. It goes with `{tenantid}` in `issuer`. */
  tenants?: string[] | 'any';
  /** Claim names, or dotted paths such as `realm_access.roles`. With `tenant`, a token must have that claim. */
  claims?: { id?: string; tenant?: string; roles?: string };
  /** Default: 30. */
  clockToleranceSeconds?: number;
}

export function checkOptions({ issuer, jwksUri, audience, clientId, tenants, claims = {} }: JwtOptions): void {
  const need = (holds: unknown, what: string): void => {
    if (!holds) throw new Error(`JwtAuthoriser needs ${what}.`);
  };
  const isFilled = (names: string | string[]): boolean => names.length > 0 && [names].flat().every(Boolean);
  const recipients = [audience, clientId].filter((names) => names !== undefined);
  need(
    issuer && recipients.length && recipients.every(isFilled),
    'an issuer, and an audience or a clientId; without them, tokens made for other apps would pass',
  );
  need(URL.canParse(jwksUri ?? issuer), 'a URL as its jwksUri or issuer');
  need(!Object.values(claims).includes(''), 'claim names that are not empty');
  if (!issuer.includes(TENANT_PLACEHOLDER)) return need(!tenants, `${TENANT_PLACEHOLDER} in its issuer to use tenants`);
  need(tenants === 'any' || (Array.isArray(tenants) && isFilled(tenants)), "tenants: a list of tenant ids, or 'any'");
  need((claims.tenant ?? 'tid') === 'tid', 'tid as the tenant claim, since a tenant can put anything in another claim');
}
