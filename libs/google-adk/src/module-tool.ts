import { BaseTool, type RunAsyncToolRequest } from '@google/adk';
import type { AdapterTool } from '../../adapter/src/index.js';
import type { ToolResponse } from './results.js';
import { pauseCall } from './waits.js';

/** One of the run's tools in ADK's form. */
export class ModuleTool extends BaseTool {
  constructor(private readonly tool: AdapterTool) {
    super({ name: tool.name, description: tool.description });
  }

  /** `parameters` takes only Gemini's subset of OpenAPI. */
  override _getDeclaration(): ReturnType<BaseTool['_getDeclaration']> {
    return { name: this.name, description: this.description, parametersJsonSchema: this.tool.parameters };
  }

  async runAsync({ args, toolContext }: RunAsyncToolRequest): Promise<ToolResponse> {
    const outcome = await this.tool.execute(args, toolContext.functionCallId!);
    if (outcome.status !== 'deferred') return { [outcome.status === 'done' ? 'result' : 'error']: outcome.content };
    pauseCall(toolContext, { agui: 'deferred' });
    return {};
  }
}
