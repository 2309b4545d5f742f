// Installs the peer, compiles the package and the benchmark into a folder of their own, and starts main.ts.
import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';

const BUILD = 'node_modules/.cache/bench';
const PEERS = 'test/bench/peers';
const run = (command, args, cwd) => execFileSync(command, args, { cwd, stdio: ['ignore', 'inherit', 'inherit'] });

if (!existsSync(`${PEERS}/node_modules`)) run('npm', ['ci', '--ignore-scripts', '--loglevel=error'], PEERS);
run('npx', ['tsc', '-p', 'test/bench', '--noCheck']);
const exports = { '.': './src/index.js', './*': './libs/*/src/index.js' };
writeFileSync(`${BUILD}/package.json`, JSON.stringify({ name: 'nestjs-agui', type: 'module', exports }));
await import(`../../${BUILD}/test/bench/main.js`);
