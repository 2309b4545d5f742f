import { useState, type ReactElement, type SubmitEvent } from 'react';

/** The part of JSON Schema that the form has fields for. Any other value is typed as JSON. */
interface Schema {
  type?: unknown;
  title?: string;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  required?: string[];
}

interface QuestionFormProps {
  schema?: Schema;
  onAnswer: (payload: unknown) => void;
  onDismiss: () => void;
}

export function QuestionForm({ schema = { type: 'string' }, onAnswer, onDismiss }: QuestionFormProps): ReactElement {
  const [problem, setProblem] = useState<string>();
  const fields = Object.entries(schema.properties ?? { answer: schema });

  function submit(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    try {
      const values = Object.fromEntries(
        fields.map(([name, field]) => [name, valueOf(field, data.get(name) as string)]),
      );
      setProblem(undefined);
      onAnswer(schema.properties ? values : values.answer);
    } catch (error) {
      setProblem(`That is not valid JSON: ${(error as Error).message}`);
    }
  }

  return (
    <form onSubmit={submit}>
      {fields.map(([name, field]) => (
        <label key={name}>
          {field.title ?? name}
          <Field name={name} schema={field} required={!schema.properties || Boolean(schema.required?.includes(name))} />
        </label>
      ))}
      {problem && <p role="alert">{problem}</p>}
      <div className="buttons">
        <button className="button primary">Answer</button>
        <button className="button" type="button" onClick={onDismiss}>
          Dismiss
        </button>
      </div>
    </form>
  );
}

function Field({ schema, ...input }: { name: string; schema: Schema; required: boolean }): ReactElement {
  const choices = choicesOf(schema);
  if (choices) {
    return (
      <select {...input}>
        <option value="">Choose…</option>
        {choices.map((choice, index) => (
          <option key={index} value={JSON.stringify(choice)}>
            {labelOf(choice)}
          </option>
        ))}
      </select>
    );
  }
  if (schema.type === 'string') return <input {...input} />;
  if (schema.type === 'number') return <input type="number" step="any" {...input} />;
  if (schema.type === 'integer') return <input type="number" {...input} />;
  return <textarea placeholder="JSON" {...input} />;
}

function choicesOf(schema: Schema): unknown[] | undefined {
  return schema.enum ?? (schema.type === 'boolean' ? [true, false] : undefined);
}

function labelOf(choice: unknown): string {
  if (typeof choice === 'boolean') return choice ? 'Yes' : 'No';
  return typeof choice === 'string' ? choice : JSON.stringify(choice);
}

function valueOf(schema: Schema, text: string): unknown {
  if (text === '') return undefined;
  if (choicesOf(schema)) return JSON.parse(text);
  if (schema.type === 'string') return text;
  return schema.type === 'number' || schema.type === 'integer' ? Number(text) : JSON.parse(text);
}
