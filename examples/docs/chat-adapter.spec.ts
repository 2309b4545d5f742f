import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { AdapterContract } from 'nestjs-agui/testing';
import { fixture } from './chat-adapter.fixture.js';

const contract = new AdapterContract(fixture);
const directory = mkdtempSync(join(tmpdir(), 'chat-adapter-'));

beforeAll(() => contract.start({ embedded: directory }), 120_000);
afterAll(async () => {
  await contract.stop();
  rmSync(directory, { recursive: true });
});

for (const { name, run } of contract.tests) test(name, run);
