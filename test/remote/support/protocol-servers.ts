import { randomUUID } from 'node:crypto';
import type { AgentCard, Part } from '@a2a-js/sdk';
import { DefaultRequestHandler, InMemoryTaskStore, type RequestContext } from '@a2a-js/sdk/server';
import { agentCardHandler, jsonRpcHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import express from 'express';
import { z } from 'zod';
import { listen } from './remote-server.js';

/** An MCP server with the tool `search`. */
export function startMcpServer() {
  return listen(async (request, response) => {
    const server = new McpServer({ name: 'wiki', version: '1.0.0' });
    server.registerTool('search', { inputSchema: { topic: z.string() } }, ({ topic }) => ({
      content: [{ type: 'text', text: `All about ${topic}` }],
    }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    response.on('close', () => void server.close());
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
}

/** An A2A server whose card is at `/card`. */
export async function startA2aServer(reply: (request: RequestContext) => Part[]) {
  const app = express();
  const server = await listen(app);
  const card = { name: 'partner', url: `${server.url}/rpc`, capabilities: { streaming: true } } as AgentCard;
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), {
    async execute(request, bus) {
      bus.publish({ kind: 'message', role: 'agent', messageId: randomUUID(), parts: reply(request) });
      bus.finished();
    },
    async cancelTask() {},
  });
  app.use('/card', agentCardHandler({ agentCardProvider: requestHandler }));
  app.use('/rpc', jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  return server;
}
