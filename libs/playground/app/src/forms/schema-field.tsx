import { useId, type ReactNode } from 'react';
import { humanise } from '../model/format.js';
import { JsonInput } from './json-input.js';
import { choicesOf, controlFor, isRequired, propertyOf, withNulls, withoutNull, type Schema } from './schema.js';

interface FieldProps {
  schema: Schema;
  /** Left out for the form's root. */
  name?: string;
  required: boolean;
  value: unknown;
  onChange: (value: unknown) => void;
}

const INPUT_TYPES: Record<string, string> = { date: 'date', email: 'email', uri: 'url' };

/** The form controls for a JSON Schema. What has no control of its own is typed as JSON. */
export function SchemaField(props: FieldProps): ReactNode {
  const id = useId();
  const { name, required, value, onChange } = props;
  const schema = withoutNull(props.schema);
  const control = controlFor(schema);
  const title = schema.title ?? humanise(name ?? 'answer');
  const label = (
    <>
      {title} {!required && <small>optional</small>}
    </>
  );
  const hint = schema.description && <small>{schema.description}</small>;

  if (control === 'boolean') {
    return (
      <label className="check">
        <input type="checkbox" checked={value === true} onChange={({ target }) => onChange(target.checked)} />
        {title} {hint}
      </label>
    );
  }
  if (control === 'object' || control === 'choice' || control === 'choices') {
    return (
      <fieldset className={control === 'object' && name ? 'field nested' : 'field'}>
        {(name || control !== 'object') && <legend>{label}</legend>}
        {hint}
        {control === 'object' ? <Properties {...props} schema={schema} /> : <Choices {...props} schema={schema} />}
      </fieldset>
    );
  }
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {control === 'json' ? (
        <JsonInput id={id} placeholder="JSON" required={required} initial={value} onChange={onChange} />
      ) : (
        <ScalarInput {...props} id={id} schema={schema} />
      )}
      {hint}
    </div>
  );
}

function Properties({ schema, required, value, onChange }: FieldProps): ReactNode {
  return Object.entries(schema.properties!).map(([name, field]) => (
    <SchemaField
      key={name}
      name={name}
      schema={field}
      // The fields of an optional object are required only once it has been started.
      required={isRequired(schema, name) && (required || isFilled(value))}
      value={propertyOf(value, name)}
      onChange={(changed) => {
        const next = { ...(value as object), [name]: changed };
        onChange(required || Object.values(next).some(isFilled) ? withNulls(schema, next) : undefined);
      }}
    />
  ));
}

function isFilled(value: unknown): boolean {
  return value !== undefined && value !== null;
}

function Choices({ schema, required, value, onChange }: FieldProps): ReactNode {
  const group = useId();
  const several = controlFor(schema) === 'choices';
  const chosen: unknown[] = several && Array.isArray(value) ? value : several ? [] : [value];
  const toggle = (choice: unknown): unknown[] =>
    chosen.includes(choice) ? chosen.filter((other) => other !== choice) : [...chosen, choice];
  return (
    <div className="choices">
      {choicesOf(several ? schema.items : schema)!.map((choice, index) => (
        <label key={index}>
          <input
            type={several ? 'checkbox' : 'radio'}
            name={group}
            required={required && !several}
            checked={chosen.includes(choice.value)}
            onChange={() => onChange(several ? toggle(choice.value) : choice.value)}
          />
          {choice.label}
        </label>
      ))}
    </div>
  );
}

function ScalarInput({ id, schema, required, value, onChange }: FieldProps & { id: string }): ReactNode {
  const numeric = controlFor(schema) === 'number';
  const type = numeric ? 'number' : INPUT_TYPES[schema.format ?? ''];
  const common = {
    id,
    required,
    minLength: schema.minLength,
    maxLength: schema.maxLength,
    defaultValue: (value ?? '') as string | number,
    onChange: ({ target }: { target: { value: string } }) => {
      onChange(target.value === '' ? undefined : numeric ? Number(target.value) : target.value);
    },
  };
  // A single-line input would silently drop the line breaks of an argument that is being edited.
  if (!type) return <textarea rows={1} {...common} />;
  const step = schema.type === 'integer' ? 1 : 'any';
  return <input type={type} min={schema.minimum} max={schema.maximum} step={step} {...common} />;
}
