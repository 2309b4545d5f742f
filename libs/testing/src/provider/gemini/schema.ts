/** The fields of `Schema` in Google's SDK. Full JSON Schema goes in `parametersJsonSchema` instead. */
const KEYWORDS = new Set(
  `anyOf default description enum example format items maxItems maxLength maxProperties maximum minItems minLength
  minProperties minimum nullable pattern properties propertyOrdering required title type`.split(/\s+/),
);

interface Schema {
  type?: unknown;
  enum?: unknown[];
  items?: unknown;
  anyOf?: unknown[];
  properties?: Record<string, unknown>;
}

export function checkSchema(value: unknown, path: string): void {
  const schema = value as Schema;
  const unknown = Object.keys(schema).find((keyword) => !KEYWORDS.has(keyword));
  if (unknown) throw new Error(`Unknown name "${unknown}" at '${path}': Cannot find field.`);
  if (Array.isArray(schema.type)) throw new Error(`The type at '${path}' is a list.`);
  if (schema.enum?.some((each) => typeof each !== 'string'))
    throw new Error(`The enum at '${path}' is not of strings.`);
  if (schema.items) checkSchema(schema.items, `${path}.items`);
  for (const [index, option] of (schema.anyOf ?? []).entries()) checkSchema(option, `${path}.anyOf[${index}]`);
  for (const [name, property] of Object.entries(schema.properties ?? {})) checkSchema(property, `${path}.${name}`);
}
