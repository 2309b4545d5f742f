import type { AdapterFixture, ModelScript } from 'nestjs-agui/testing';

export const signature = btoa('signed before the upgrade');

/** Reads "Use refund on order-1." */
export function parseOrder(text: string) {
  const match = /^Use (\w+) on ([\w-]+)\.$/.exec(text);
  return match && { tool: match[1], key: match[2] };
}

/** A model without memory, so that it answers alike before and after the upgrade. */
export function scriptedModel(frameworks: Record<string, AdapterFixture>): ModelScript {
  return ({ text, results }) => {
    if (results.length > 0) return `Result: ${results.map((result) => result.text).join()}`;
    const order = parseOrder(text);
    if (!order) return `Heard: ${text}`;
    const { tool, key } = order;
    const call =
      tool === 'researcher'
        ? frameworks[key.replace('-nested', '')].subagent!.call(`Use wire on ${key}.`)
        : { name: tool, args: { key } };
    return {
      reasoning: { text: 'A tool can do this.', signature },
      calls: [{ ...call, id: `call_${tool}_${key}` }],
      usage: { input: 100, output: 20, cached: 30, reasoning: 7 },
    };
  };
}
