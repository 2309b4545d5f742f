import { getMetadataStorage, validateSync, type ValidationError } from 'class-validator';
import { refusal } from '../protocol/errors.js';
import { isRecord } from '../protocol/json.js';

export function fieldsOf(shape: object): string[] {
  const rules = getMetadataStorage().getTargetValidationMetadatas(shape.constructor, '', true, false);
  return [...new Set(rules.map((rule) => rule.propertyName))];
}

/** Copies `given` over the defaults of a class-validator object, and returns what is wrong with it. */
export function fillAndValidate(target: object, given: object): string[] {
  const unknown = fill(target, given, '');
  return [...unknown, ...validateSync(target, { stopAtFirstError: true }).flatMap((error) => describe(error, ''))];
}

function fill(target: object, given: object, path: string): string[] {
  const known = fieldsOf(target);
  const fields = target as Record<string, unknown>;
  return Object.entries(given).flatMap(([key, value]: [string, unknown]) => {
    if (!known.includes(key)) return `${path}${key} is not known; use one of ${known.join(', ')}`;
    const group = fields[key];
    if (isRecord(group) && isRecord(value)) return fill(group, value, `${path}${key}.`);
    if (value !== undefined && value !== null) fields[key] = value;
    return [];
  });
}

function describe({ property, constraints = {}, children = [] }: ValidationError, path: string): string[] {
  const own = Object.values(constraints).map((message) => path + message);
  return [...own, ...children.flatMap((child) => describe(child, `${path}${property}.`))];
}

/** The DTO, filled from a request. */
export function validated<T extends object>(dto: T, given: unknown): T {
  const problems = isRecord(given) ? fillAndValidate(dto, given) : ['body: expected a JSON object'];
  if (problems.length) throw refusal('invalid_input', `${problems.slice(0, 5).join('; ')}.`);
  return dto;
}
