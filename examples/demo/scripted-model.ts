import type { ModelReply, ModelRequest } from 'nestjs-agui/testing';
import type { Order } from './orders.service.js';
import { RETURN_POLICY } from './support.agent.js';

const HELP =
  'I am a scripted model, so I know only a few requests: "Show my orders", "Where is order 1001?", ' +
  '"Refund order 1002", "Refund order 1004", "Reschedule order 1001", "Cancel order 1003", "What is the return policy?" and "Fail halfway". ' +
  'If your page has the tool, also "What time is it?" or "Set the title to Orders".';

type Call = NonNullable<ModelReply['calls']>[number];

const intents: [pattern: RegExp, tool: string][] = [
  [/title/i, 'set_title'],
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

  const last = results.at(-1);
  if (last?.name === 'confirm_action') {
    const declined = /false|\bno\b|declin|denied|not answered/i.test(last.text);
    if (declined) return { text: 'I left the order as it is.' };
    return reply([{ name: 'cancel_order', args: { orderId: orderIdIn(text) } }]);
  }
  if (last) {
    const answers = results.filter(({ name }) => name !== 'confirm_action');
    return { text: answers.map((result) => describe(result.name, result.text)).join('\n\n') };
  }
  if (/^fail\b/i.test(text)) return { text: 'Let me look into', end: 'overloaded' };

  // "Set the title to Refunds and refund order 1002" makes two calls at once.
  const calls = text.split(/\s+and\s+/i).flatMap((request) => callFor(request, offered) ?? []);
  return calls.length ? reply(calls) : { text: HELP };
}

function callFor(request: string, offered: (name: string) => boolean): Call | undefined {
  const name = intents.find(([pattern, tool]) => pattern.test(request) && offered(tool))?.[1];
  const orderId = orderIdIn(request);
  if (!name) return undefined;
  if (name === 'set_title') return { name, args: { title: /title to (.+)/i.exec(request)?.[1] ?? 'Orders' } };
  if (name === 'cancel_order' && offered('confirm_action'))
    return { name: 'confirm_action', args: { question: `Cancel order ${orderId}?` } };
  if (name === 'ask_policy') return { name, args: { input: request } };
  return { name, args: name === 'list_orders' || name === 'get_local_time' ? {} : { orderId } };
}

function orderIdIn(text: string): string {
  return /\d{4}/.exec(text)?.[0] ?? '1001';
}

function reply(calls: Call[]): ModelReply {
  return { reasoning: { text: `This calls for ${calls.map(({ name }) => name).join(' and ')}.` }, calls };
}

function describe(tool: string, text: string): string {
  // After an approver's edit, the result starts with a note for the model.
  const result = text.replace(/^The user changed the arguments to .*?\. Result: /, '');
  if (tool === 'get_local_time') return `Your browser says: ${result}`;
  if (tool === 'list_orders' && result.startsWith('[')) {
    const rows = (JSON.parse(result) as Order[]).map(
      ({ id, item, total, status }) => `| ${id} | ${item} | €${total} | ${status} |`,
    );
    return ['| Order | Item | Total | Status |', '| --- | --- | --: | --- |', ...rows].join('\n');
  }
  if (!result.startsWith('{"id"')) return result;
  const { id, item, status, deliveryDay } = JSON.parse(result) as Order;
  return `Order ${id} (${item}) is **${status}**${deliveryDay ? ` and arrives on ${deliveryDay}` : ''}.`;
}
