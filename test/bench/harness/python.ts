import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';

/** Installs a folder's requirements.txt into its .venv, and returns the Python that has them. */
export function installPython(folder: string) {
  const python = resolve(folder, '.venv/bin/python');
  if (!existsSync(python)) execFileSync(process.env.PYTHON ?? 'python3', ['-m', 'venv', `${folder}/.venv`]);
  execFileSync(python, ['-m', 'pip', 'install', '--quiet', '--no-deps', '-r', `${folder}/requirements.txt`]);
  return python;
}
