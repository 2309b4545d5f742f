import type { UpgradeApp } from './app.js';
import { signature } from './model.js';
import { released } from './released-database.js';

/** A provider outlives an upgrade: it knows its signature, and wants it back with each call that it signed. */
export async function remindProvider(app: UpgradeApp) {
  const ids = new Set(JSON.stringify(released).match(/(?<=")call_[a-z]+_[\w-]+(?=")/g));
  const { script } = app.provider;
  app.provider.script = () => ({
    reasoning: { text: 'Signed.', signature },
    calls: [...ids].map((id) => ({ id, name: 'lookup' })),
  });
  const requests = {
    '/v1/responses': { model: 'mock', input: [{ role: 'user', content: 'Sign.' }] },
    '/v1beta/models/gemini-2.5-flash:generateContent': { contents: [{ role: 'user', parts: [{ text: 'Sign.' }] }] },
  };
  for (const [path, body] of Object.entries(requests)) {
    const response = await fetch(app.provider.origin + path, { method: 'POST', body: JSON.stringify(body) });
    expect(await response.text()).toContain(signature);
  }
  app.provider.script = script;
}
