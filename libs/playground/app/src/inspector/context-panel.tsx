import type { Context } from '@ag-ui/client';
import type { ReactNode } from 'react';
import { JsonText, readJson } from '../forms/json-input.js';
import { prettyJson } from '../model/format.js';
import { useDraft } from '../model/saved.js';
import { requestSettings } from '../model/settings.js';
import { useStore } from '../model/store.js';
import { IconButton } from '../ui/buttons.js';
import { Icon } from '../ui/icon.js';

export function ContextPanel(): ReactNode {
  const { context, forwardedProps } = useStore(requestSettings);
  const save = (rows: Context[]): void => requestSettings.update({ context: rows });
  const [propsText = prettyJson(forwardedProps), setPropsText] = useDraft<string>('props');
  const readProps = (text: string): void => {
    setPropsText(text);
    const { value = {}, problem } = readJson(text);
    if (!problem) requestSettings.update({ forwardedProps: value });
  };

  return (
    <>
      <section className="section">
        <h2>Context</h2>
        <p className="hint">What your frontend would tell the agent about the page. It is sent with each run.</p>
        {context.map((row, index) => (
          <div key={index} className="context-row">
            {(['description', 'value'] as const).map((field) => (
              <input
                key={field}
                aria-label={`Context ${field} ${index + 1}`}
                placeholder={field}
                value={row[field]}
                onChange={({ target }) => save(context.with(index, { ...row, [field]: target.value }))}
              />
            ))}
            <IconButton
              icon="close"
              label={`Remove context ${index + 1}`}
              onClick={() => save(context.toSpliced(index, 1))}
            />
          </div>
        ))}
        <div className="buttons">
          <button type="button" onClick={() => save([...context, { description: '', value: '' }])}>
            <Icon name="plus" /> Add context
          </button>
        </div>
      </section>
      <section className="section">
        <h2>Forwarded props</h2>
        <p className="hint">Any JSON. The last valid value is sent with each run.</p>
        <JsonText aria-label="Forwarded props" text={propsText} onChange={readProps} />
      </section>
    </>
  );
}
