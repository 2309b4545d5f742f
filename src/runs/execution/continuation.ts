import { EventType, type AGUIEvent, type TokenUsage } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { AguiSettings } from '../../config/options.js';
import { readState } from '../../history/states.js';
import { RunsNotLoaded, ThreadTree } from '../../history/thread-tree.js';
import { gapBefore } from '../../protocol/attempts.js';
import { threadNotFound } from '../../protocol/errors.js';
import { OpenSpans } from '../../protocol/open-spans.js';
import { StateDocument } from '../../protocol/state-document.js';
import type { Checkpoint, DurableCommand } from '../../sessions/durable.js';
import type { AdoptedRun } from '../../sessions/run.store.js';
import { SessionRepository } from '../../sessions/session.repository.js';
import type { Reserve } from '../../sessions/stored.js';
import { isOutput } from '../active/active-run.js';
import type { RunCommand, RunScope } from '../command/run-command.js';
import { windowKey } from '../planning/context-window.js';
import type { RunPlan } from '../planning/plan.js';
import { endOfOpening, journalOf, KeptEvents } from '../streaming/kept-events.js';

/** What the earlier attempts of a durable run leave to the next. */
export interface Continuation {
  attempt: number;
  /** Its `dropped` already has what this attempt takes back. */
  checkpoint: Checkpoint;
  /** The events up to the checkpoint, without those of the state, and with their spans closed. */
  kept: AGUIEvent[];
  stateJson: string;
  /** The id of the journal's last event. */
  lastEvent: number;
  /** The events that end what the journal leaves open. */
  ends: AGUIEvent[];
  /** The reasoning that is taken back. A snapshot cannot remove it, so it is blanked. */
  droppedReasoning: string[];
  usage: TokenUsage[];
}

/** What a durable run stores as it begins. `planOf` is the way back. */
export function durableCommand({ input, actor }: RunCommand, { basePath }: RunScope, plan: RunPlan): DurableCommand {
  const { held, resumed } = plan.interrupts;
  return {
    actor,
    basePath,
    context: input.context,
    forwardedProps: input.forwardedProps as unknown,
    tools: input.tools,
    syntheticResults: plan.syntheticResults.length,
    inheritedCalls: plan.inheritedCalls,
    waits: plan.waits,
    held: held.map(({ interrupt }) => interrupt.id),
    resumed: resumed.map(({ interrupt }) => interrupt.id),
  };
}

export function firstCheckpoint(event: number, repeats: boolean): Checkpoint {
  return { event, repeats, dropped: [], stretches: [], calls: [], moduleCalls: [], raised: [] };
}

/** Reads back what a durable run's earlier attempts have stored. */
@Injectable()
export class ContinuationLoader {
  constructor(
    private readonly repository: SessionRepository,
    private readonly settings: AguiSettings,
  ) {}

  /** The thread before the run, and the plan that the run began with. */
  async plan(run: AdoptedRun, scope: RunScope, reserve: Reserve): Promise<{ tree: ThreadTree; plan: RunPlan }> {
    const key = { ...run.lease.owner, threadId: run.threadId };
    const load = async (allFrom: number): Promise<{ tree: ThreadTree; plan: RunPlan }> => {
      const stored = await this.repository.runs.load(key, undefined, { allFrom, reserve });
      const newest = stored?.runs.at(-1);
      if (!stored || newest?.uid !== run.lease.uid) throw threadNotFound();
      const tree = new ThreadTree(stored.threadPk, key, stored.omittedIds);
      tree.add(stored.runs.slice(0, -1), stored.interrupts);
      return { tree, plan: planOf(run, tree, newest.parent, windowKey(scope.agent.name, scope.agent.history)) };
    };
    return load(run.lease.seq).catch((error: unknown) => {
      if (error instanceof RunsNotLoaded) return load(1);
      throw error;
    });
  }

  /** Splits the run's journal at its checkpoint. */
  async progress(run: AdoptedRun, scope: RunScope): Promise<Continuation> {
    const { lease, input, lastEvent } = run;
    const checkpoint = run.checkpoint ?? firstCheckpoint(endOfOpening(input), !scope.agent.adapter);
    const state = new StateDocument(await readState(this.repository.threads, lease, input.stateDigest), Infinity);
    const standing = new KeptEvents(checkpoint.dropped);
    const journal = new OpenSpans();
    const kept: AGUIEvent[] = [];
    const droppedReasoning: string[] = [];
    const shown = new Map<string, AGUIEvent[]>();
    for await (const frame of journalOf(this.repository, run, this.settings.timing.leaseMs)) {
      const { event } = frame;
      journal.apply(event);
      if (frame.id! <= checkpoint.event) {
        for (const each of standing.take(frame)) {
          if (each.type === EventType.STATE_SNAPSHOT) state.replace(each);
          if (each.type === EventType.STATE_DELTA) state.patch(each.delta);
          if (isOutput(each)) kept.push(each);
        }
      } else if (event.type === EventType.REASONING_MESSAGE_START) droppedReasoning.push(event.messageId);
      else if ('toolCallId' in event) {
        const id = checkpoint.aliases?.[event.toolCallId!] ?? event.toolCallId!;
        if (event.type === EventType.TOOL_CALL_START) shown.set(id, []);
        shown.get(id)?.push(event);
      }
    }
    const ends = journal.close();
    const lastEnd = lastEvent + gapBefore(run.attempts, lastEvent) + 1 + ends.length;
    return {
      attempt: run.attempts,
      checkpoint: {
        ...checkpoint,
        dropped: [...checkpoint.dropped, [checkpoint.event, lastEnd]],
        calls: checkpoint.calls.map((call) => ({ ...call, shown: shown.get(call.toolCallId) ?? call.shown })),
      },
      kept: kept.concat(standing.spans.close()),
      stateJson: state.json,
      lastEvent,
      ends,
      droppedReasoning,
      usage: await this.repository.usage.reported(lease),
    };
  }
}

function planOf({ command, input }: AdoptedRun, tree: ThreadTree, parent: RunPlan['parent'], key: string): RunPlan {
  const { segments: branch, window } = tree.branch(parent, key);
  const [held, resumed] = [command.held, command.resumed].map((ids) => ids.map((id) => tree.interrupt(id)!));
  return {
    kind: 'run',
    head: undefined,
    parent,
    branch,
    window,
    newMessages: input.messages.slice(command.syntheticResults),
    edited: [],
    syntheticResults: input.messages.slice(0, command.syntheticResults),
    interrupts: { answered: [], held, resumed, changed: [] },
    pendingToolCallIds: input.pendingToolCallIds ?? [],
    waits: command.waits,
    inheritedCalls: command.inheritedCalls,
    resentEvents: [],
    needsSnapshot: false,
    stateDigest: input.stateDigest,
    state: undefined,
  };
}
