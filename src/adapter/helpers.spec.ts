import type { AdapterTool } from '../interfaces/adapter.js';
import { approvalDecision } from './approval-decision.js';
import { documentName } from './document-name.js';
import { toolsBeside } from './tools-beside.js';

describe('toolsBeside', () => {
  const tool = (name: string, frontend: boolean) => ({ name, frontend, withhold() {} }) as AdapterTool;
  const isTaken = (name: string) => name === 'wire';

  test('leaves out a frontend tool whose name is taken', () => {
    const tools = [tool('wire', true), tool('locate', true), tool('stock', false)];
    expect(toolsBeside(tools, isTaken)).toEqual(tools.slice(1));
  });

  test('refuses a server tool whose name is taken', () => {
    expect(() => toolsBeside([tool('wire', false)], isTaken)).toThrow('a tool named "wire"');
  });
});

test.each([
  ['resolved', { approved: 'yes' }],
  ['resolved', undefined],
  ['cancelled', { approved: true }],
] as const)('approvalDecision refuses a %s answer of %j', (status, payload) => {
  expect(approvalDecision({ interruptId: 'i', status, payload }).approved).toBe(false);
});

test.each([
  ['application/pdf', { filename: 'bill.pdf' }, 'bill.pdf'],
  ['application/pdf', { filename: 7 }, 'document.pdf'],
  ['text/plain;charset=utf-8', undefined, 'document.txt'],
])('documentName of %s with %j is %s', (mimeType, metadata, name) => {
  expect(documentName({ type: 'document', source: { type: 'data', mimeType, value: '' }, metadata })).toBe(name);
});
