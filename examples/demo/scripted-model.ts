import type { ModelReply, ModelRequest } from 'nestjs-agui/testing';
import type { Order } from './orders.service.js';
import { RETURN_POLICY } from './support.agent.js';

const HELP =
  'I am a scripted model, so I know only a few requests: "Show my orders", "Where is order 1001?", ' +
  '"Refund order 1002", "Reschedule order 1001", "Cancel order 1003", "What is the return policy?" and "What time is it?"';

const intents: [pattern: RegExp, tool: string][] = [
  [/policy/i, 'ask_policy'],
  [/refund/i, 'refund_order'],
  [/reschedule/i, 'reschedule_delivery'],
  [/cancel/i, 'cancel_order'],
  [/\d{4}/, 'get_order'],
  [/orders/i, 'list_orders'],
  [/time/i, 'get_local_time'],
];

/** Plays the model when there is no API key: picks a tool by keyword, then puts its result into words. */
export function scriptedReply({ instructions, text, results, tools }: ModelRequest): ModelReply {
  if (instructions.includes(RETURN_POLICY)) return { text: RETURN_POLICY };
  const offered = (name: string): boolean => tools.some((tool) => tool.name === name);
  const orderId = /\d{4}/.exec(text)?.[0] ?? '1001';

  const last = results.at(-1);
  if (last?.name === 'confirm_action') {
    const declined = /false|\bno\b|declin|denied|not answered/i.test(last.text);
    return declined ? { text: 'I left the order as it is.' } : call('cancel_order', { orderId });
  }
  if (last) return { text: describe(last.name, last.text) };

  const name = intents.find(([pattern, tool]) => pattern.test(text) && offered(tool))?.[1];
  if (!name) return { text: HELP };
  if (name === 'cancel_order' && offered('confirm_action'))
    return call('confirm_action', { question: `Cancel order ${orderId}?` });
  if (name === 'ask_policy') return call(name, { input: text });
  return call(name, name === 'list_orders' || name === 'get_local_time' ? {} : { orderId });
}

function call(name: string, args: object): ModelReply {
  return { reasoning: { text: `This calls for ${name}.` }, calls: [{ name, args }] };
}

function describe(tool: string, result: string): string {
  if (tool === 'get_local_time') return `Your browser says: ${result}`;
  if (tool === 'list_orders') {
    const rows = (JSON.parse(result) as Order[]).map(
      ({ id, item, total, status }) => `| ${id} | ${item} | €${total} | ${status} |`,
    );
    return ['| Order | Item | Total | Status |', '| --- | --- | --: | --- |', ...rows].join('\n');
  }
  if (!result.startsWith('{"id"')) return result;
  const { id, item, status, deliveryDay } = JSON.parse(result) as Order;
  return `Order ${id} (${item}) is **${status}**${deliveryDay ? ` and arrives on ${deliveryDay}` : ''}.`;
}
