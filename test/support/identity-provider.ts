import { once } from 'node:events';
import { createServer } from 'node:http';
import { randomUUID } from 'node:crypto';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';

const newKey = async () => {
  const { privateKey, publicKey } = await generateKeyPair('ES256');
  return { privateKey, jwk: { ...(await exportJWK(publicKey)), kid: randomUUID() } };
};

/** An OpenID Connect provider on loopback. */
export async function startIdentityProvider() {
  let key = await newKey();
  const older: object[] = [];
  const server = createServer((request, response) => {
    const body =
      request.url === '/keys'
        ? { keys: [...older, { ...key.jwk, issuer: provider.keyIssuer }] }
        : { jwks_uri: `${provider.issuer}/keys` };
    response.writeHead(provider.down ? 502 : 200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const provider = {
    issuer: `http://127.0.0.1:${(server.address() as any).port}`,
    down: false,
    rotate: async () => void (key = await newKey()),
    /** The `issuer` that Entra publishes with a key. */
    keyIssuer: undefined as string | undefined,
    addKey: async () => void (older.push(key.jwk), (key = await newKey())),
    sign: (claims: object, header: object = {}): Promise<string> =>
      new SignJWT({ iss: provider.issuer, aud: 'api', exp: Date.now() / 1000 + 600, ...claims })
        .setProtectedHeader({ alg: 'ES256', kid: key.jwk.kid, ...header })
        .sign(key.privateKey),
    close: () => server.close().closeAllConnections(),
  };
  return provider;
}
