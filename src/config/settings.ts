import { Logger } from '@nestjs/common';
import { isRecord } from '../protocol/json.js';
import { encryptionProblems } from './encryption-options.js';
import { AguiSettings, RouteOptions, type AguiOptions, type DatabaseOptions, type FeatureOptions } from './options.js';
import { fieldsOf, fillAndValidate } from './validate.js';

const EMBEDDED_DIRECTORY = '.agui';
const LOCAL_ENVIRONMENTS = ['', 'development', 'test'];

export function failBoot(problems: string[]): void {
  if (problems.length) throw new Error(`AguiModule cannot start:\n${problems.map((line) => `- ${line}`).join('\n')}`);
}

export function isEnabled(feature: FeatureOptions, agent: string): boolean {
  return feature.enabled && (feature.agents?.includes(agent) ?? true);
}

/** Separates the options that shape routes from the rest. */
export function splitOptions<T extends object>(options: T): [RouteOptions, T] {
  const routes = new RouteOptions();
  const names = fieldsOf(routes);
  const entries = Object.entries(options);
  failBoot(fillAndValidate(routes, Object.fromEntries(entries.filter(([key]) => names.includes(key)))));
  routes.prefix = routes.prefix.split('/').filter(Boolean).join('/');
  return [routes, Object.fromEntries(entries.filter(([key]) => !names.includes(key))) as T];
}

/** Validates the options and adds their defaults. `usesDatabase` is false for a repository with its own storage. */
export function resolveSettings(options: AguiOptions, routes: RouteOptions, usesDatabase: boolean): AguiSettings {
  if (!isRecord(options as unknown)) failBoot(['useFactory or createAguiOptions must return an object of options']);
  const settings = new AguiSettings();
  // An unset variable often arrives as an empty one.
  const url = options.database?.url;
  if (typeof url === 'string')
    options = { ...options, database: { ...options.database, url: url.trim() || undefined } };
  const misplaced = fieldsOf(routes).filter((key) => key in options);
  failBoot(misplaced.map((key) => `${key} shapes the routes, so it goes beside useFactory, not in its result`));
  failBoot(fillAndValidate(settings, options));

  const problems: string[] = [];
  if (!settings.authoriser === !settings.user) {
    problems.push('set either authoriser (bearer token to user) or user (the user that your guards resolved)');
  }
  const { database } = settings;
  const chosen = [database.url, database.dataSource, database.embedded].filter(Boolean).length;
  if (chosen > 1) problems.push('set only one of database.url, database.dataSource and database.embedded');
  if (chosen > 0 && !usesDatabase) {
    problems.push('set only one of database and repository, unless the repository extends PostgresRepository');
  }
  // Also if it is empty, which more likely means that its variables are unset than that plain text is wanted.
  if (options.encryption) problems.push(...encryptionProblems(settings.encryption));
  if (options.encryption && !usesDatabase)
    problems.push('encryption needs a repository that extends PostgresRepository');
  failBoot(problems);
  if (chosen === 0 && usesDatabase) fallBackToEmbedded(database);
  return settings;
}

/** Only on a developer's machine: a deployment that lost its URL would keep threads on a disk that goes with it. */
function fallBackToEmbedded(database: DatabaseOptions): void {
  const environment = process.env.NODE_ENV?.trim() ?? '';
  if (!LOCAL_ENVIRONMENTS.includes(environment.toLowerCase())) {
    failBoot([`database.url is missing, and NODE_ENV is "${environment}"; set it, or choose database.embedded`]);
  }
  database.embedded = EMBEDDED_DIRECTORY;
  new Logger('AguiModule').warn(`database.url is not set, so threads are kept in the folder ${EMBEDDED_DIRECTORY}.`);
}
