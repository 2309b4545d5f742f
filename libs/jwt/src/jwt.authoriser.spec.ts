import { Logger } from '@nestjs/common';
import { SignJWT, UnsecuredJWT } from 'jose';
import { startIdentityProvider } from '../../../test/support/identity-provider.js';
import { JwtAuthoriser } from './index.js';

let provider: Awaited<ReturnType<typeof startIdentityProvider>>;
let authoriser: JwtAuthoriser;
const claims = { sub: 'alice', 'https://example.com/org': 7, realm: { roles: ['admin'] } };
beforeAll(() => Logger.overrideLogger(false));
beforeEach(async () => {
  provider = await startIdentityProvider();
  const names = { tenant: 'https://example.com/org', roles: 'realm.roles' };
  authoriser = new JwtAuthoriser({ issuer: provider.issuer, audience: 'api', claims: names, cooldownMs: 0 });
});
afterEach(() => provider.close());

test('maps claims to user, tenant and roles, and follows a rotation of the keys', async () => {
  const old = await provider.sign(claims);
  expect(await authoriser.authorise(old)).toMatchObject({ id: 'alice', tenant: '7', roles: ['admin'] });
  await provider.rotate();
  expect(await authoriser.authorise(await provider.sign({ ...claims, realm: { roles: 'a b' } }))).toMatchObject({
    roles: ['a', 'b'],
  });
  expect(await authoriser.authorise(old)).toBeNull();
});

test.each([
  { aud: 'other' },
  { iss: 'other' },
  { exp: 1 },
  { exp: undefined },
  { sub: undefined },
  { 'https://example.com/org': undefined },
])('a token with %o is nobody', async (change) =>
  expect(await authoriser.authorise(await provider.sign({ ...claims, ...change }))).toBeNull(),
);

test('tokens that the provider did not sign are nobody', async () => {
  const payload = { ...claims, iss: provider.issuer, aud: 'api', exp: Date.now() };
  const symmetric = await new SignJWT(payload).setProtectedHeader({ alg: 'HS256' }).sign(new Uint8Array(32));
  for (const token of ['junk', new UnsecuredJWT(payload).encode(), symmetric])
    expect(await authoriser.authorise(token)).toBeNull();
});

test('a provider that is down gives 503 until it is back, and known keys keep working', async () => {
  const token = await provider.sign(claims);
  provider.down = true;
  await expect(authoriser.authorise(token)).rejects.toMatchObject({
    status: 503,
    code: 'identity_provider_unavailable',
  });
  provider.down = false;
  await authoriser.authorise(token);
  provider.down = true;
  await provider.rotate();
  expect(await authoriser.authorise(token)).toMatchObject({ id: 'alice' });
  await expect(authoriser.authorise(await provider.sign(claims))).rejects.toMatchObject({ status: 503 });
});

test('issuer and audience are required', () => {
  expect(() => new JwtAuthoriser({ issuer: provider.issuer } as any)).toThrow('audience');
});
