import { z } from 'zod/v4';
import { isRecord } from '../protocol/json.js';
import { AguiSettings, type AguiOptions } from './options.js';
import { failBoot } from './settings.js';
import { fieldsOf } from './validate.js';

/** Options that hold code or objects, which no variable can. */
const CODE_ONLY = new Set(['authoriser', 'user', 'interceptors', 'dataSource', 'store']);

const flag = z.stringbool();
const list = z.string().transform((text) => text.split(/[\s,]+/).filter(Boolean));
const choice = z.string().toLowerCase();
const pairs = list
  .pipe(z.array(z.string().regex(/^[^:]+:[^:]+$/, 'expected id:key pairs, separated by commas')))
  .transform((entries) => Object.fromEntries(entries.map((entry) => entry.split(':'))));
const PARSERS: Record<string, z.ZodType> = {
  agents: list,
  keys: pairs,
  migrate: flag,
  ssl: flag,
  whenBusy: choice,
  onDisconnect: choice,
};

function parserFor(field: string, fallback: unknown): z.ZodType {
  if (typeof fallback === 'number' || /Ms$|Bytes$|^max[A-Z]/.test(field)) return z.coerce.number();
  return typeof fallback === 'boolean' ? flag : (PARSERS[field] ?? z.string());
}

/** Reads each option from its path in capitals: `limits.bodyBytes` from `AGUI_LIMITS_BODY_BYTES`. */
export function optionsFromEnvironment(environment: NodeJS.ProcessEnv): AguiOptions {
  const problems: string[] = [];
  const read = (defaults: object, prefix: string): Record<string, unknown> => {
    const options: Record<string, unknown> = {};
    for (const field of fieldsOf(defaults).filter((name) => !CODE_ONLY.has(name))) {
      const name = `${prefix}_${field.replace(/[A-Z]/g, '_$&').toUpperCase()}`;
      const fallback = (defaults as Record<string, unknown>)[field];
      const text = environment[name]?.trim();
      if (isRecord(fallback)) {
        const group = read(fallback, name);
        if (Object.keys(group).length) options[field] = group;
      } else if (text) {
        const { data, error } = parserFor(field, fallback).safeParse(text);
        if (error) problems.push(`${name}: ${error.issues[0].message}`);
        options[field] = data;
      }
    }
    return options;
  };
  const options = read(new AguiSettings(), 'AGUI');
  failBoot(problems);
  return options;
}
