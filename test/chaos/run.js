// Compiles the module and this folder into a scratch folder, and starts main.ts there.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { compileInto } from '../postgres/support/compile.js';

const scratch = mkdtempSync(join(tmpdir(), 'agui-chaos-'));
process.on('exit', () => rmSync(scratch, { recursive: true }));
process.setMaxListeners(0);
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
compileInto(scratch, 'test/chaos', 'test/postgres/support', 'test/support');
await import(join(scratch, 'test/chaos/main.js'));
