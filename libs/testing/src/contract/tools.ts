import type { Tool } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { AguiTool, type AguiRun } from '../../../../src/index.js';
import type { NativeTool } from './fixture.js';

export const toolSecret = 'a detail that only the log may see';

/** Does the work of every tool, and outlives restarts. The key `boom` throws, and `slow` waits for `release`. */
export class ToolLog {
  /** `name:key` of each execution, with `:user` for the module's tools. */
  executions: string[] = [];
  private readonly waiting: (() => void)[] = [];

  async execute(name: string, key: string, user?: string): Promise<string> {
    this.executions.push([name, key, ...(user ? [user] : [])].join(':'));
    if (key === 'boom') throw new Error(toolSecret);
    if (key === 'slow') await new Promise<void>((resolve) => this.waiting.push(resolve));
    return `${name} result for ${key}`;
  }

  native(name: string, description: string): NativeTool {
    return { name, description, execute: ({ key }) => this.execute(name, key) };
  }

  release(): void {
    for (const resolve of this.waiting.splice(0)) resolve();
  }
}

const parameters = z.object({ key: z.string() });

@Injectable()
export class ContractTools {
  constructor(private readonly log: ToolLog) {}

  @AguiTool({ description: 'Count the stock of a product', parameters })
  stock({ key }: { key: string }, run: AguiRun): Promise<string> {
    return this.log.execute('stock', key, run.user.id);
  }

  @AguiTool({ description: 'Refund an order', parameters, needsApproval: true })
  refund({ key }: { key: string }, run: AguiRun): Promise<string> {
    return this.log.execute('refund', key, run.user.id);
  }
}

export const frontendTool = (name: string): Tool => ({
  name,
  description: `Runs ${name} in the browser`,
  parameters: { type: 'object', properties: { key: { type: 'string' } }, required: ['key'] },
});

export const frontendTools = ['highlight', 'locate'].map(frontendTool);
