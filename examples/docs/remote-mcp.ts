import { HttpAgent } from '@ag-ui/client';
import { MCPMiddleware } from '@ag-ui/mcp-middleware';
import { AguiAgent } from 'nestjs-agui';
import { RemoteAdapter } from 'nestjs-agui/remote';

@AguiAgent({ name: 'research', adapter: RemoteAdapter })
export class ResearchAgent {
  private readonly agent = new HttpAgent({ url: process.env.RESEARCH_URL! }).use(
    new MCPMiddleware([{ type: 'http', url: process.env.WIKI_MCP_URL!, serverId: 'wiki' }]),
  );

  create(): HttpAgent {
    return this.agent;
  }
}
