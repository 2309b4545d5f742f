import { existsSync, readFileSync } from 'node:fs';
import { parse } from 'dotenv';
import { optionsFromEnvironment } from '../config/environment.js';
import { DatabaseOptions } from '../config/options.js';
import { fillAndValidate } from '../config/validate.js';

// What the commands share.

export interface CommandResult {
  output: string;
  exitCode: number;
}

export const ok = (output: string): CommandResult => ({ output, exitCode: 0 });

export const TEXT = { type: 'string' } as const;
export const FLAG = { type: 'boolean' } as const;
export const COMMON_FLAGS = { url: TEXT, schema: TEXT, 'ssl-ca': TEXT, help: { ...FLAG, short: 'h' } } as const;
export const COMMON_USAGE = `  --url <url>      Default: AGUI_DATABASE_URL, then DATABASE_URL, also from ./.env
  --schema <name>  Default: AGUI_DATABASE_SCHEMA, then the connection's search path
  --ssl-ca <file>  Connect over TLS, and trust this certificate authority`;

/** The process's variables, over those of `./.env`. */
export function readEnvironment(): NodeJS.ProcessEnv {
  return { ...(existsSync('.env') && parse(readFileSync('.env'))), ...process.env };
}

export function databaseOptions(
  flags: { url?: string; schema?: string; 'ssl-ca'?: string },
  environment: NodeJS.ProcessEnv,
): DatabaseOptions {
  const { database } = optionsFromEnvironment(environment);
  const url = flags.url ?? database?.url ?? (environment.DATABASE_URL?.trim() || undefined);
  const ssl = flags['ssl-ca'] ? { ca: readFileSync(flags['ssl-ca'], 'utf8') } : database?.ssl;
  const options = new DatabaseOptions();
  const problems = fillAndValidate(options, { ...database, url, ssl, schema: flags.schema ?? database?.schema });
  if (problems.length) throw new Error(problems.join('; '));
  return options;
}
