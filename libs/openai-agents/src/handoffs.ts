import {
  getHandoff,
  getTransferMessage,
  RunHandoffCallItem,
  RunHandoffOutputItem,
  RunMessageOutputItem,
  RunReasoningItem,
  RunToolCallItem,
  RunToolCallOutputItem,
  type AgentInputItem,
  type Handoff,
  type RunContext,
  type RunItem,
} from '@openai/agents';
import { isUserItem, textOf } from './items.js';
import type { CallSetting } from './single-call.js';
import type { AnyAgent } from './types.js';

interface Route {
  from: AnyAgent;
  handoff: Handoff;
}

/** Finds an agent among those that `root` may hand over to, directly or not. */
export async function findAgent(root: AnyAgent, name: string, context: RunContext): Promise<AnyAgent | undefined> {
  const reachable = new Set([root]);
  for (const agent of reachable) {
    if (agent.name === name) return agent;
    for (const handoff of await agent.getEnabledHandoffs(context)) reachable.add(handoff.agent);
  }
  return undefined;
}

/**
 * The SDK applies a handoff's input filter once, to a history that it does not keep. The thread keeps everything,
 * so each run applies the filter of every handoff in it again, to what came before that handoff.
 */
export function withHandoffFilters(input: AgentInputItem[], root: AnyAgent, setting: CallSetting): AgentInputItem[] {
  const routes = routesFrom(root);
  const filterOf = ({ handoff }: Route) => handoff.inputFilter ?? setting.config.handoffInputFilter;
  if (!routes.some(filterOf)) return input;

  let kept: AgentInputItem[] = [];
  let speaker = root;
  let taken: Route | undefined;
  for (const [index, item] of input.entries()) {
    kept.push(item);
    const matches = routes.filter(({ handoff }) => isResultOf(handoff, item));
    taken ??= matches.find(({ from }) => from === speaker) ?? matches.at(0);
    if (!taken || input[index + 1]?.type === 'function_call_result') continue;
    const filtered = filterOf(taken)?.({ ...partsOf(kept, taken), runContext: setting.context });
    if (filtered) {
      const { inputHistory: history, preHandoffItems, newItems } = filtered;
      const earlier: AgentInputItem[] = typeof history === 'string' ? [{ role: 'user', content: history }] : history;
      kept = [...earlier, ...[...preHandoffItems, ...newItems].map(({ rawItem }) => rawItem as AgentInputItem)];
    }
    speaker = taken.handoff.agent;
    taken = undefined;
  }
  return kept;
}

/** The name of the agent that the newest handoff among these items went to. */
export function lastTarget(items: AgentInputItem[], root: AnyAgent): string | undefined {
  const routes = routesFrom(root);
  return items.flatMap((item) => routes.filter(({ handoff }) => isResultOf(handoff, item))).at(-1)?.handoff.agent.name;
}

/** Disabled handoffs count too, since they may have been taken earlier. */
function routesFrom(root: AnyAgent): Route[] {
  const reachable = new Set([root]);
  const routes: Route[] = [];
  for (const from of reachable) {
    for (const handoff of from.handoffs.map((each) => getHandoff(each))) {
      routes.push({ from, handoff });
      reachable.add(handoff.agent);
    }
  }
  return routes;
}

function isResultOf({ toolName, agent }: Handoff, item: AgentInputItem): boolean {
  if (item.type !== 'function_call_result' || item.name !== toolName) return false;
  return textOf(item.output) === getTransferMessage(agent);
}

/** Splits the items as the SDK does: up to the user's message, the steps since, and the step of the handoff. */
function partsOf(items: AgentInputItem[], route: Route) {
  const turn = items.findLastIndex(isUserItem) + 1;
  const isResult = ({ type }: AgentInputItem): boolean => type === 'function_call_result';
  const reply = items.findLastIndex((item) => !isResult(item));
  const step = Math.max(turn, items.slice(0, reply).findLastIndex(isResult) + 1);
  const runItems = (list: AgentInputItem[]): RunItem[] => list.map((item) => toRunItem(item, route));
  return {
    inputHistory: items.slice(0, turn),
    preHandoffItems: runItems(items.slice(turn, step)),
    newItems: runItems(items.slice(step)),
  };
}

function toRunItem(item: AgentInputItem, { from, handoff }: Route): RunItem {
  if (item.type === 'reasoning') return new RunReasoningItem(item, from);
  if ('role' in item && item.role === 'assistant') return new RunMessageOutputItem(item, from);
  if (item.type === 'function_call' && item.name === handoff.toolName) return new RunHandoffCallItem(item, from);
  if (item.type !== 'function_call_result') return new RunToolCallItem(item as RunToolCallItem['rawItem'], from);
  if (item.name === handoff.toolName) return new RunHandoffOutputItem(item, from, handoff.agent);
  return new RunToolCallOutputItem(item, from, textOf(item.output));
}
