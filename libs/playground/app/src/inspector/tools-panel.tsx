import type { AgentCapabilities, Tool } from '@ag-ui/client';
import { useState, type ReactNode } from 'react';
import { JsonText, readJson } from '../forms/json-input.js';
import { isRecord, prettyJson } from '../model/format.js';
import { useDraft } from '../model/saved.js';
import { BUILT_IN_TOOLS, requestSettings } from '../model/settings.js';
import { useStore } from '../model/store.js';
import { IconButton } from '../ui/buttons.js';
import { Form } from '../ui/form.js';
import { ErrorNotice } from '../ui/notice.js';

const BLANK_TOOL = { name: '', description: '', parameters: prettyJson({ type: 'object', properties: {} }) };

export function ToolsPanel({ capabilities }: { capabilities?: AgentCapabilities }): ReactNode {
  const { declaredTools, disabledTools } = useStore(requestSettings);
  const tools = [...BUILT_IN_TOOLS, ...declaredTools];
  const serverTools = capabilities?.tools?.items?.map(({ name }) => name) ?? [];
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
              {serverTools.includes(tool.name) && <small className="invalid">{clash(tool.name)}</small>}
            </label>
            {declaredTools.includes(tool) && (
              <IconButton icon="trash" label={`Remove ${tool.name}`} onClick={() => remove(tool)} />
            )}
          </div>
        ))}
      </section>
      <DeclareTool
        serverTools={serverTools}
        taken={tools.map(({ name }) => name)}
        onDeclare={(tool) => requestSettings.update({ declaredTools: [...declaredTools, tool] })}
      />
    </>
  );
}

function clash(name: string): string {
  return `This agent has a server tool named ${name}, so it ignores a frontend tool of that name.`;
}

interface DeclareToolProps {
  taken: string[];
  serverTools: string[];
  onDeclare: (tool: Tool) => void;
}

function DeclareTool({ taken, serverTools, onDeclare }: DeclareToolProps): ReactNode {
  const [tool = BLANK_TOOL, setTool] = useDraft<typeof BLANK_TOOL>('tool');
  const [problem, setProblem] = useState<string>();

  const declare = (): void => {
    const name = tool.name.trim();
    const parameters = readJson(tool.parameters).value;
    if (!/^[\w-]{1,64}$/.test(name)) return setProblem('A name is up to 64 letters, digits, hyphens and underscores.');
    if (taken.includes(name)) return setProblem(`There is already a tool named ${name}.`);
    if (serverTools.includes(name)) return setProblem(clash(name));
    if (!isRecord(parameters)) return setProblem('Parameters must be a JSON Schema object.');
    onDeclare({ ...tool, name, parameters });
    setTool(undefined);
    setProblem(undefined);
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
        <JsonText text={tool.parameters} onChange={(parameters) => setTool({ ...tool, parameters })} />
      </label>
      {problem && <ErrorNotice message={problem} />}
      <div className="buttons">
        <button className="primary">Add tool</button>
      </div>
    </Form>
  );
}
