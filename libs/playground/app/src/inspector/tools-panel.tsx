import type { AgentCapabilities, Tool } from '@ag-ui/client';
import { useState, type ReactNode } from 'react';
import { JsonInput } from '../forms/json-input.js';
import { isRecord } from '../model/format.js';
import { BUILT_IN_TOOLS, requestSettings } from '../model/settings.js';
import { useStore } from '../model/store.js';
import { IconButton } from '../ui/buttons.js';
import { Form } from '../ui/form.js';
import { ErrorNotice } from '../ui/notice.js';

export function ToolsPanel({ capabilities }: { capabilities?: AgentCapabilities }): ReactNode {
  const { declaredTools, disabledTools } = useStore(requestSettings);
  const tools = [...BUILT_IN_TOOLS, ...declaredTools];
  const setOffered = ({ name }: Tool, offered: boolean): void => {
    requestSettings.update({
      disabledTools: offered ? disabledTools.filter((n) => n !== name) : [...disabledTools, name],
    });
  };
  const remove = (tool: Tool): void => {
    setOffered(tool, true);
    requestSettings.update({ declaredTools: declaredTools.filter((other) => other !== tool) });
  };

  return (
    <>
      <section className="section">
        <h2>Frontend tools</h2>
        <p className="hint">
          {capabilities && !capabilities.tools?.clientProvided
            ? 'This agent takes no frontend tools. The clientTools option of AguiModule turns them on.'
            : 'Offered with each run, and answered by this page.'}
        </p>
        {tools.map((tool) => (
          <div key={tool.name} className="tool-row">
            <label className="check">
              <input
                type="checkbox"
                checked={!disabledTools.includes(tool.name)}
                onChange={({ target }) => setOffered(tool, target.checked)}
              />
              <code>{tool.name}</code>
              <small>{tool.description}</small>
            </label>
            {declaredTools.includes(tool) && (
              <IconButton icon="trash" label={`Remove ${tool.name}`} onClick={() => remove(tool)} />
            )}
          </div>
        ))}
      </section>
      <DeclareTool
        key={declaredTools.length}
        taken={tools.map(({ name }) => name)}
        onDeclare={(tool) => requestSettings.update({ declaredTools: [...declaredTools, tool] })}
      />
    </>
  );
}

function DeclareTool({ taken, onDeclare }: { taken: string[]; onDeclare: (tool: Tool) => void }): ReactNode {
  const [tool, setTool] = useState<Tool>({ name: '', description: '', parameters: { type: 'object', properties: {} } });
  const [problem, setProblem] = useState<string>();

  const declare = (): void => {
    if (!/^[\w-]{1,64}$/.test(tool.name)) setProblem('A name is up to 64 letters, digits, hyphens and underscores.');
    else if (taken.includes(tool.name)) setProblem(`There is already a tool named ${tool.name}.`);
    else if (!isRecord(tool.parameters)) setProblem('Parameters must be a JSON Schema object.');
    else onDeclare(tool);
  };
  return (
    <Form className="section" onSubmit={declare}>
      <h2>Declare a tool</h2>
      <p className="hint">When the agent calls it, you type the result.</p>
      <label className="field">
        Name
        <input required value={tool.name} onChange={({ target }) => setTool({ ...tool, name: target.value })} />
      </label>
      <label className="field">
        Description
        <input
          required
          value={tool.description}
          onChange={({ target }) => setTool({ ...tool, description: target.value })}
        />
      </label>
      <label className="field">
        Parameters
        <JsonInput initial={tool.parameters} onChange={(parameters) => setTool({ ...tool, parameters })} />
      </label>
      {problem && <ErrorNotice message={problem} />}
      <div className="buttons">
        <button className="primary">Add tool</button>
      </div>
    </Form>
  );
}
