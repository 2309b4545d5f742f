import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

export const PATH = process.env.PATH!.split(delimiter);

export function findProgram(name: string, folders: string[]) {
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** A scratch folder, and the spawn options for a server that owns it. Servers refuse to run as root. */
export function serverHome(name: string): { cwd: string; uid?: number; gid?: number } {
  const cwd = mkdtempSync(join(tmpdir(), `agui-${name}-`));
  if (process.getuid?.() !== 0) return { cwd };
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'])));
  chownSync(cwd, uid, gid);
  return { cwd, uid, gid };
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
