import { Injectable, Optional, type OnApplicationBootstrap } from '@nestjs/common';
import { defer, mergeAll, Observable, of } from 'rxjs';
import { AgentRegistry } from '../agents/agent.registry.js';
import { AguiSettings } from '../config/options.js';
import { failBoot } from '../config/settings.js';
import { ThreadTree } from '../history/thread-tree.js';
import { refusal } from '../protocol/errors.js';
import { AguiFrame } from '../protocol/frame.js';
import { isStorableId } from '../protocol/input.js';
import { startedEvent } from '../protocol/run-events.js';
import { StoreUnavailableError } from '../sessions/errors.js';
import type { ThreadKey } from '../sessions/stored.js';
import { JobQueue, type QueuedRunRef } from './command/job-queue.js';
import type { RunCommand, RunScope } from './command/run-command.js';
import { titleOf } from './execution/run-input.js';
import { NewMessages } from './planning/new-messages.js';
import { RunFollower } from './streaming/run-follower.js';

const NEEDS_WORKERS = 'needs AguiWorkersModule, from nestjs-agui/workers';

/** Queues runs for a worker, and follows them until they begin. */
@Injectable()
export class QueuedRunsService implements OnApplicationBootstrap {
  constructor(
    private readonly agents: AgentRegistry,
    private readonly follower: RunFollower,
    private readonly settings: AguiSettings,
    @Optional() readonly jobs?: JobQueue,
  ) {}

  onApplicationBootstrap(): void {
    if (!this.jobs) failBoot(this.agents.durableNames.map((name) => `the durable agent "${name}" ${NEEDS_WORKERS}`));
  }

  /** False if the command repeats a run that is stored. */
  async add(command: RunCommand, { agent, basePath }: RunScope, at?: Date): Promise<boolean> {
    if (!this.jobs) throw refusal('background_unsupported', `A background run ${NEEDS_WORKERS}.`);
    const { messages } = command.input;
    const rules = { capabilities: agent.capabilities, settings: this.settings, windowKey: '' };
    new NewMessages(new ThreadTree('', command.key), messages, rules).checkLast();
    return this.jobs.add(command, { basePath, title: this.titleOf(command), at });
  }

  /** Interceptors see the input only when the run begins, and nothing is stored for clients before they have. */
  titleOf({ input }: RunCommand): string | undefined {
    return this.settings.interceptors.length ? undefined : titleOf(input.messages);
  }

  find(key: ThreadKey, runId: string): Promise<QueuedRunRef | undefined> | undefined {
    return isStorableId(runId) ? this.jobs?.find(key, runId) : undefined;
  }

  /** Waits for the run to leave the queue. Then gives its ending, or else `begun`. */
  follow(key: ThreadKey, runId: string, queued: QueuedRunRef, begun: Observable<AguiFrame>): Observable<AguiFrame> {
    return new Observable((subscriber) => {
      const wait = async (): Promise<Observable<AguiFrame>> => {
        let current: QueuedRunRef | undefined = queued;
        let news: Promise<void> | undefined;
        while (current?.uid === queued.uid && !current.closing && !subscriber.closed) {
          await news;
          // Before the read, or a run that begins during it would wait for the next poll.
          news = this.follower.sleep(queued.threadPk);
          current = await this.jobs!.find(key, runId).catch((error: unknown) => {
            if (error instanceof StoreUnavailableError) return queued;
            throw error;
          });
        }
        if (current?.uid !== queued.uid || !current.closing) return begun;
        return of(new AguiFrame(startedEvent({ threadId: key.threadId, runId })), new AguiFrame(current.closing));
      };
      return defer(wait).pipe(mergeAll()).subscribe(subscriber);
    });
  }
}
