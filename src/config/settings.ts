import { AguiSettings, RouteOptions, type AguiOptions, type FeatureOptions } from './options.js';
import { fieldsOf, fillAndValidate } from './validate.js';

const EMBEDDED_DIRECTORY = '.agui';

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

export function resolveSettings(options: AguiOptions, routes: RouteOptions): AguiSettings {
  const settings = new AguiSettings();
  // An unset variable often arrives as an empty one.
  if (options.database?.url === '') options = { ...options, database: { ...options.database, url: undefined } };
  const misplaced = fieldsOf(routes).filter((key) => key in options);
  failBoot(misplaced.map((key) => `${key} shapes the routes, so it goes beside useFactory, not in its result`));
  failBoot(fillAndValidate(settings, options));

  const problems: string[] = [];
  if (!settings.authoriser === !settings.user) {
    problems.push('set either authoriser (bearer token to user) or user (the user that your guards resolved)');
  }
  const { database } = settings;
  const chosen = [database.url, database.dataSource, database.embedded, routes.repository].filter(Boolean).length;
  if (chosen > 1) problems.push('set only one of database.url, database.dataSource, database.embedded and repository');
  if (chosen === 0 && process.env.NODE_ENV === 'production') {
    problems.push('database.url is missing; in production the embedded database must be named with database.embedded');
  }
  if (chosen === 0) database.embedded = EMBEDDED_DIRECTORY;
  failBoot(problems);
  return settings;
}
