import { repeat, Thread } from './client.js';
import { compare, ROUNDS, WARM_UP_ROUNDS, type Contender } from './measure.js';
import type { Server } from './servers.js';

export type Workload = (server: Server) => Contender | Promise<Contender>;

/** `count` jobs a round, `atOnce` at a time, each on a new thread. */
export function onNewThreads(count: number, atOnce: number, job: (thread: Thread) => Promise<unknown>) {
  return (server: Server): Contender => ({
    ...server,
    round: () => repeat(count, atOnce, () => job(new Thread(server))),
  });
}

export const burst = onNewThreads(100, 20, (thread) => thread.turn(1000));
export const short = onNewThreads(2000, 50, (thread) => thread.turn(20));
export const paced = onNewThreads(200, 200, (thread) => thread.turn(200, 20));
export const lone = onNewThreads(300, 1, (thread) => thread.turn(20));

/** One turn at a time on threads that were really held, so that the measured turns centre on the given one. */
export function lateTurn(turn: number, threadCount: number, turnsPerRound = 4): Workload {
  return async (server) => {
    const threads = Array.from({ length: threadCount }, () => new Thread(server));
    const turns = (each: number) => repeat(each * threadCount, 1, (index) => threads[index % threadCount].turn(200));
    await turns(Math.round(turn - (WARM_UP_ROUNDS + ROUNDS / 2) * turnsPerRound));
    return { ...server, round: () => turns(turnsPerRound) };
  };
}

/** Runs one workload on each server, in turns. */
export async function compareOn(servers: Server[], workload: Workload) {
  return compare(...(await Promise.all(servers.map(async (server) => workload(server)))));
}
