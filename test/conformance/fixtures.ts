import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';

/** The format is described in `spec/1.0/conformance/README.md` of ag-ui-protocol/ag-ui. */
export interface Fixture {
  name: string;
  client?: { maxProtocolVersion: string };
  input?: { messages?: any[] };
  stream: any[];
  expect: Record<string, any>;
}

/** What a client saw of one stream, and what the server was asked. */
export interface Observation {
  rejection?: string;
  events: any[];
  warnings: string[];
  messages: unknown[];
  state: unknown;
  request: unknown;
}

export function loadFixtures(): Fixture[] {
  const folder = process.env.AGUI_CONFORMANCE;
  if (!folder)
    throw new Error('Set AGUI_CONFORMANCE to spec/1.0/conformance/streams in a copy of ag-ui-protocol/ag-ui.');
  const files = readdirSync(folder).filter((file) => file.endsWith('.json'));
  if (!files.length) throw new Error(`AGUI_CONFORMANCE names ${folder}, which holds no .json file.`);
  return files.map((file) => {
    const fixture = JSON.parse(readFileSync(join(folder, file), 'utf8'));
    const { intentional: _reason, ...overrides } = fixture.expectOverrides?.typescript ?? {};
    return { ...fixture, expect: { ...fixture.expect, ...overrides } };
  });
}

const at = (root: any, path: string) => path.split('.').reduce((value, key) => value?.[key], root);
const typesOf = ({ events }: Observation) => events.map(({ type }) => type);

function matches(actual: any, wanted: any): boolean {
  if (typeof wanted !== 'object' || wanted === null) return actual === wanted;
  if (typeof actual !== 'object' || actual === null || Array.isArray(actual) !== Array.isArray(wanted)) return false;
  if (Array.isArray(wanted) && actual.length !== wanted.length) return false;
  return Object.keys(wanted).every((key) => matches(actual[key], wanted[key]));
}

const checks: Record<string, (seen: Observation, wanted: any) => boolean> = {
  outcome: ({ rejection }, wanted) => wanted === (rejection === undefined ? 'completed' : 'failed'),
  errorContains: ({ rejection = '' }, wanted) => rejection.includes(wanted),
  runError: ({ events }, wanted) =>
    events.some(({ type, message }) => type === 'RUN_ERROR' && (wanted === true || message.includes(wanted))),
  eventTypes: (seen, wanted) => matches(typesOf(seen), wanted),
  eventTypesAbsent: (seen, wanted) => !typesOf(seen).some((type) => wanted.includes(type)),
  eventPaths: ({ events }, wanted) =>
    Object.keys(wanted).every((path) =>
      isDeepStrictEqual(structuredClone(at(events, path)), structuredClone(wanted[path])),
    ),
  eventAbsentPaths: ({ events }, wanted) => wanted.every((path: string) => at(events, path) === undefined),
  warnings: ({ warnings }, wanted) => wanted.every((part: string) => warnings.some((line) => line.includes(part))),
  noWarnings: ({ warnings }, wanted) => !wanted || !warnings.length,
  messageCount: ({ messages }, wanted) => messages.length === wanted,
  messages: ({ messages }, wanted) => matches(messages, wanted),
  state: ({ state }, wanted) => matches(state, wanted),
  request: ({ request }, wanted) => matches(request, wanted),
  requestAbsentPaths: ({ request }, wanted) => wanted.every((path: string) => at(request, path) === undefined),
};

/** The keys of a fixture's `expect` that do not hold. A key that has no check here counts as one. */
export function unmet(expected: Fixture['expect'], seen: Observation): string[] {
  return Object.keys(expected)
    .filter((key) => !checks[key]?.(seen, expected[key]))
    .sort();
}
