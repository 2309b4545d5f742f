import { useEffect, useRef, useState, type ComponentProps, type ReactNode } from 'react';
import { prettyJson } from '../model/format.js';

type AreaProps = Omit<ComponentProps<'textarea'>, 'value' | 'onChange'>;

/** An empty text has the value undefined. */
export function readJson(text: string): { value?: unknown; problem?: string } {
  try {
    return { value: text.trim() ? JSON.parse(text) : undefined };
  } catch (error) {
    return { problem: `Not valid JSON: ${(error as SyntaxError).message}` };
  }
}

/** A text area that keeps its form from being submitted until it holds JSON. */
export function JsonText(props: AreaProps & { text: string; onChange: (text: string) => void }): ReactNode {
  const { text, onChange, ...textarea } = props;
  const box = useRef<HTMLTextAreaElement>(null);
  const { problem = '' } = readJson(text);
  useEffect(() => box.current!.setCustomValidity(problem), [problem]);
  return (
    <>
      <textarea
        ref={box}
        className="code"
        spellCheck={false}
        aria-invalid={problem !== ''}
        value={text}
        onChange={({ target }) => onChange(target.value)}
        {...textarea}
      />
      {problem && <small className="invalid">{problem}</small>}
    </>
  );
}

/** The same for a field of a form, which wants each valid value and not the text. */
export function JsonInput(props: AreaProps & { initial: unknown; onChange: (value: unknown) => void }): ReactNode {
  const { initial, onChange, ...textarea } = props;
  const [text, setText] = useState(prettyJson(initial));
  const read = (typed: string): void => {
    setText(typed);
    const { value, problem } = readJson(typed);
    if (!problem) onChange(value);
  };
  return <JsonText text={text} onChange={read} {...textarea} />;
}
