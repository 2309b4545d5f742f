import { useState, type ComponentProps, type ReactNode } from 'react';
import { errorText, prettyJson } from '../model/format.js';

type JsonInputProps = Omit<ComponentProps<'textarea'>, 'value' | 'onChange'> & {
  initial: unknown;
  /** Called with each valid value, and with undefined when the box is empty. */
  onChange: (value: unknown) => void;
};

/** A text area that keeps its form from being submitted until it holds JSON. */
export function JsonInput({ initial, onChange, ...textarea }: JsonInputProps): ReactNode {
  const [text, setText] = useState(prettyJson(initial));
  const [problem, setProblem] = useState('');

  const read = (box: HTMLTextAreaElement): void => {
    setText(box.value);
    try {
      onChange(box.value.trim() ? JSON.parse(box.value) : undefined);
      box.setCustomValidity('');
    } catch (error) {
      box.setCustomValidity(`Not valid JSON: ${errorText(error)}`);
    }
    setProblem(box.validity.customError ? box.validationMessage : '');
  };
  return (
    <>
      <textarea
        className="code"
        spellCheck={false}
        aria-invalid={problem !== ''}
        value={text}
        onChange={({ target }) => read(target)}
        {...textarea}
      />
      {problem && <small className="invalid">{problem}</small>}
    </>
  );
}
