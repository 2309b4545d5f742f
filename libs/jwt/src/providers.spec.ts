import { Logger } from '@nestjs/common';
import { startIdentityProvider } from '../../../test/support/identity-provider.js';
import { JwtAuthoriser } from './index.js';

let provider: Awaited<ReturnType<typeof startIdentityProvider>>;
let logged: string[];
beforeEach(async () => {
  provider = await startIdentityProvider();
  logged = [];
  Logger.overrideLogger({ log() {}, error() {}, warn: (line) => logged.push(line) });
});
afterEach(() => provider.close());

const authoriserWith = (options: object) => new JwtAuthoriser({ issuer: provider.issuer, cooldownMs: 0, ...options });
const userOf = async (authoriser: JwtAuthoriser, claims: object, header?: object) =>
  authoriser.authorise(await provider.sign({ sub: 'ann', ...claims }, header));

test("Cognito: only access tokens of the app's client pass", async () => {
  const authoriser = authoriserWith({ clientId: 'web', claims: { roles: 'cognito:groups' } });
  const token = { aud: undefined, client_id: 'web', token_use: 'access', 'cognito:groups': ['staff'] };
  expect(await userOf(authoriser, token)).toMatchObject({ id: 'ann', roles: ['staff'] });
  for (const change of [
    { client_id: 'other' },
    { client_id: undefined },
    { token_use: 'id' },
    { token_use: undefined },
  ])
    expect(await userOf(authoriser, { ...token, ...change })).toBeNull();
});

describe('multi-tenant Entra', () => {
  const [a, b] = ['a', 'b'].map((letter) => `${letter.repeat(8)}-0000-0000-0000-000000000000`);
  const issuerOf = (tid: string) => `${provider.issuer}/${tid}/v2.0`;
  const of = (tid: string) => ({ tid, iss: issuerOf(tid) });
  const entra = (options: object) => authoriserWith({ issuer: issuerOf('{tenantid}'), audience: 'api', ...options });

  test("a user's tenant is the one that issued the token", async () => {
    const authoriser = entra({ tenants: 'any' });
    for (const tid of [a, b]) expect(await userOf(authoriser, of(tid))).toMatchObject({ id: 'ann', tenant: tid });
    for (const claims of [{ ...of(a), tid: b }, { iss: issuerOf(a) }, of('{tenantid}'), of(''), { tid: a }])
      expect(await userOf(authoriser, claims)).toBeNull();
  });

  test('only listed tenants pass', async () => {
    const authoriser = entra({ tenants: [a.toUpperCase()] });
    expect(await userOf(authoriser, of(a))).toMatchObject({ tenant: a });
    expect(await userOf(authoriser, of(b))).toBeNull();
  });

  test("one tenant's key does not sign for another", async () => {
    provider.keyIssuer = issuerOf(a);
    const authoriser = entra({ tenants: 'any' });
    expect(await userOf(authoriser, of(a))).toMatchObject({ tenant: a });
    expect(await userOf(authoriser, of(b))).toBeNull();
    expect(await userOf(authoriser, of(b), { kid: undefined })).toBeNull();
  });

  test('options that would let tenants in unasked, or mix them, are refused', () => {
    expect(() => entra({})).toThrow('tenants');
    expect(() => entra({ tenants: 'any', claims: { tenant: 'org' } })).toThrow('tid');
    expect(() => authoriserWith({ audience: 'api', tenants: [a] })).toThrow('{tenantid}');
  });
});

test('a token without a key id passes whichever published key signed it', async () => {
  const authoriser = authoriserWith({ audience: 'api' });
  const sign = (claims = {}) => provider.sign({ sub: 'ann', ...claims }, { kid: undefined });
  const first = await sign();
  await authoriser.authorise(first);
  await provider.addKey();
  for (const token of [await sign(), first]) expect(await authoriser.authorise(token)).toMatchObject({ id: 'ann' });
  expect(await authoriser.authorise(await sign({ aud: 'other' }))).toBeNull();
  expect(await authoriser.authorise(`${first.slice(0, -8)}AAAAAAAA`)).toBeNull();
});

test('each reason for a refusal is logged once, with nothing of the token', async () => {
  const authoriser = authoriserWith({ audience: 'api' });
  for (let i = 0; i < 3; i++) {
    const forged = `forged\n${i}`;
    await userOf(authoriser, { aud: forged });
    await userOf(authoriser, { sub: undefined });
    const header = Buffer.from(JSON.stringify({ alg: 'ES256', crit: [forged] })).toString('base64url');
    await authoriser.authorise(`${header}.e30.AA`);
  }
  expect(logged).toEqual([/"aud"/, /"sub"/, /NOT_SUPPORTED/].map((reason) => expect.stringMatching(reason)));
  expect(logged.join()).not.toMatch(/forged|\n|eyJ/);
});
