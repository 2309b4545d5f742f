import {
  createEvent,
  getFunctionCalls,
  isCompactedEvent,
  type BaseAgent,
  type BaseNode,
  type Context,
  type Event,
  type InvocationContext,
  type LlmResponse,
  type NodeContext,
} from '@google/adk';
import type { ReplyWriter } from '../../adapter/src/index.js';
import { isBuiltIn, namesBelow } from './agent-tree.js';
import type { Durability } from './durability.js';
import { stateOf } from './history.js';
import { isInTool, skipNode } from './internals.js';
import { isWithin, type RecordedReply, type RecordedStep, type Visit } from './replay-log.js';
import type { RunSession } from './run-session.js';

/** A step or a node as it starts. */
export interface StepVisit {
  /** Present if it must not run, as when an earlier attempt has finished it. */
  replay?: Event[];
  /** Call it when the step has ended, and say whether that is for good. */
  end(isFinished: boolean): Promise<void>;
}

/** Records the replies, steps and nodes of the served tree in a durable run, and gives them back to the next attempt. */
export class DurableOutput {
  /** By agent and branch, the events of the newest model call, until its reply is complete. */
  private readonly open = new Map<string, { visit: Visit<RecordedReply>; events: Event[] }>();
  private readonly nodes = new WeakMap<NodeContext, StepVisit>();
  private readonly replyOfEvent = new Map<string, ReplyWriter | undefined>();
  private readonly replayed = new Set<string>();

  constructor(
    private readonly durability: Durability,
    private readonly session: RunSession,
  ) {}

  /** Whether clients have this event from an earlier attempt. */
  isReplayed({ id }: Event): boolean {
    return this.replayed.has(id);
  }

  /** Resolves once the model may be asked, or to the reply that it gave an earlier attempt. */
  async startReply(context: Context): Promise<LlmResponse | undefined> {
    if (isInTool(context)) return undefined;
    const { durability } = this;
    const { branch } = context.invocationContext;
    const key = keyOf(context.agentName, branch);
    await durability.caughtUp();
    this.closeReply(key);
    const visit = durability.log.visit('reply', context.agentName, branch);
    if (visit.earlier) {
      const { invocationId: _earlier, timestamp: _then, ...response } = structuredClone(visit.earlier.event);
      this.replayed.add(response.id);
      return response;
    }
    await durability.flush();
    const call = { visit, events: [] };
    this.open.set(key, call);
    durability.busy.add(call);
    return undefined;
  }

  /** Takes each whole event once it is shown, with the reply that it went to. */
  observe(event: Event, reply: ReplyWriter | undefined): void {
    this.replyOfEvent.set(event.id, reply);
    const key = keyOf(event.author, event.branch);
    const call = this.open.get(key);
    if (!call || event.errorCode || event.content?.role === 'user' || isCompactedEvent(event)) return;
    call.events.push(event);
    // ADK runs a call at once, also if the reply goes on after it.
    if (!event.finishReason && getFunctionCalls(event).length === 0) return;
    const { actions, content: _last, output: _output, nodeInfo: _node, ...rest } = event;
    const parts = call.events.flatMap(({ content }) => content?.parts ?? []);
    const stateDelta = stateOf(call.events);
    const whole = { ...rest, actions: { ...actions, stateDelta }, content: { role: 'model', parts } };
    // A copy, since a tool or a callback may change the call's arguments.
    if (parts.length > 0) call.visit.record({ event: structuredClone(whole) });
    this.keep(call.events);
    this.durability.busy.delete(call);
    if (event.finishReason) this.open.delete(key);
  }

  startStep(agent: BaseAgent, { branch, invocationId }: InvocationContext): Promise<StepVisit> {
    const names = new Set<string | undefined>([agent.name, ...namesBelow(agent)]);
    return this.start(agent, agent.name, branch, invocationId, (added) => ({
      events: added.filter(({ author }) => names.has(author)),
      isInside: (name) => names.has(name),
    }));
  }

  /** Resolves to what `beforeNodeCallback` must return. */
  async startNode(node: BaseNode, context: NodeContext): Promise<null | undefined> {
    if (context.invocationContext.nodeToolDepth > 0) return undefined;
    const { nodePath, branch, invocationId } = context;
    const visit = await this.start(node, nodePath, branch, invocationId, (added) => {
      const events = added.filter(({ author, nodeInfo }) =>
        nodeInfo?.path ? isWithin(nodeInfo.path, nodePath) : author === 'user',
      );
      const authors = new Set(events.map(({ author }) => author));
      const { output, route } = context;
      return { events, output, route, isInside: (name) => authors.has(name) || isWithin(name, nodePath) };
    });
    this.nodes.set(context, visit);
    if (!visit.replay) return undefined;
    for (const event of visit.replay) context.emit(event);
    return skipNode(context, visit.earlier ?? {});
  }

  async endNode(context: NodeContext): Promise<void> {
    await this.nodes.get(context)?.end(context.interruptIds.length === 0);
  }

  /** `describe` picks the step's part of what the session has gained while it ran. */
  private async start(
    step: BaseNode,
    name: string,
    branch: string | undefined,
    invocationId: string,
    describe: (added: Event[]) => Omit<RecordedStep, 'visits'> & { isInside: (name: string) => boolean },
  ): Promise<StepVisit & { earlier?: RecordedStep }> {
    const { durability, session } = this;
    const visit = durability.log.visit('step', name, branch);
    const { earlier } = visit;
    await (earlier ? durability.caughtUp() : durability.flush());
    if (earlier) durability.log.skip(earlier);
    const replay = earlier?.events.map((event) => createEvent({ ...structuredClone(event), invocationId }));
    for (const { id } of replay ?? []) this.replayed.add(id);
    if (replay || durability.isAborted) return { replay: replay ?? [], earlier, end: () => Promise.resolve() };

    const from = session.added.length;
    if (!isBuiltIn(step)) durability.busy.add(visit);
    const end = async (isFinished: boolean): Promise<void> => {
      await durability.caughtUp();
      const { isInside, ...done } = describe(session.added.slice(from).filter((each) => isWithin(each.branch, branch)));
      for (const each of done.events) this.closeReply(keyOf(each.author, each.branch));
      durability.busy.delete(visit);
      if (!isFinished || durability.isAborted) return;
      const visits = durability.log.visitsWithin((inner, where) => isInside(inner) && isWithin(where, branch));
      visit.record({ ...done, visits });
      this.keep(done.events);
    };
    return { end };
  }

  private closeReply(key: string): void {
    const call = this.open.get(key);
    if (call) this.durability.busy.delete(call);
    this.open.delete(key);
  }

  private keep(events: Event[]): void {
    for (const { id } of events) this.durability.keptReplies.add(this.replyOfEvent.get(id));
    this.durability.note();
  }
}

const keyOf = (author: string | undefined, branch = ''): string => `${author} ${branch}`;
