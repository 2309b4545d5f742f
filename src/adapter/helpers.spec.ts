import type { AdapterTool } from '../interfaces/adapter.js';
import { approvalDecision } from './approval-decision.js';
import { documentName } from './document-name.js';
import { finishReason } from './finish-reason.js';
import { toolContent } from './history.js';
import { toolsBeside } from './tools-beside.js';
import { normaliseUsage } from './usage.js';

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

test.each([
  ['length', 'truncated'],
  ['MAX_TOKENS', 'truncated'],
  ['max_output_tokens', 'truncated'],
  ['content-filter', 'filtered'],
  ['refusal', 'filtered'],
  ['SAFETY', 'filtered'],
  ['tool_use', 'complete'],
  [null, 'cut'],
])('finishReason of %s is %s', (word, reason) => {
  expect(finishReason(word)).toBe(reason);
});

test.each([
  ['only in the total', { inputTokens: 12, outputTokens: 20, totalTokens: 217 }, 205],
  ['beside the output', { inputTokens: 12, outputTokens: 5, reasoningTokens: 200, totalTokens: 17 }, 205],
  [
    'beside the output and in the total',
    { inputTokens: 12, outputTokens: 5, reasoningTokens: 200, totalTokens: 217 },
    205,
  ],
  ['inside the output', { inputTokens: 12, outputTokens: 205, reasoningTokens: 200 }, 205],
])('normaliseUsage counts reasoning once when it is %s', (_where, usage, outputTokens) => {
  expect(normaliseUsage(usage)).toMatchObject({ inputTokens: 12, outputTokens, totalTokens: 217 });
});

test('normaliseUsage names the vendor, and gives nothing for a call without counts', () => {
  const vendors = ['openai.responses', 'google_genai'].map(
    (provider) => normaliseUsage({ provider, inputTokens: 1 })?.provider,
  );
  expect(vendors).toEqual(['openai', 'google']);
  expect(normaliseUsage({ model: 'm', inputTokens: 0, outputTokens: 0 })).toBeUndefined();
});

test.each([
  ['', 'No signal', 'No signal'],
  ['Half done', 'No signal', 'Half done\nNo signal'],
  ['Failed: No signal', 'No signal', 'Failed: No signal'],
  ['Ghent', undefined, 'Ghent'],
])('toolContent of %j with the error %j', (content, error, text) => {
  expect(toolContent({ content, error })).toBe(text);
});
