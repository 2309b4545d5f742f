// The work that every contender does. It is JavaScript so that the peer loads it as it is.
import { createHmac, timingSafeEqual } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

export const DELTA = 'token ';
/** RUN_STARTED, TEXT_MESSAGE_START, TEXT_MESSAGE_END and RUN_FINISHED. */
export const FRAMING_EVENTS = 4;

export const prompt = (deltas, gapMs = 0) => `Send ${deltas} deltas, ${gapMs} ms apart.`;

/** The machine's monotonic clock, which all its processes share. */
export const clockMs = () => Number(process.hrtime.bigint() / 1000n) / 1000;

export function orderOf(text) {
  const [deltas, gapMs] = text.match(/\d+/g).map(Number);
  return { deltas, gapMs };
}

export async function* reply({ threadId, runId }, text, nextDelta = () => DELTA) {
  const { deltas, gapMs } = orderOf(text);
  const messageId = `${runId}-reply`;
  yield { type: 'RUN_STARTED', threadId, runId };
  yield { type: 'TEXT_MESSAGE_START', messageId, role: 'assistant' };
  for (let sent = 0; sent < deltas; sent++) {
    if (gapMs) await sleep(gapMs);
    yield { type: 'TEXT_MESSAGE_CONTENT', messageId, delta: nextDelta() };
  }
  yield { type: 'TEXT_MESSAGE_END', messageId };
  yield { type: 'RUN_FINISHED', threadId, runId };
}

const signature = (user) => createHmac('sha256', 'benchmark').update(user).digest();

export const tokenFor = (user) => `${user}.${signature(user).toString('base64url')}`;

export const remoteAt = (url) => ({ url, headers: { Authorization: `Bearer ${tokenFor('relay')}` } });

export function userOf(token) {
  const [user, signed] = token.replace('Bearer ', '').split('.');
  return timingSafeEqual(Buffer.from(signed, 'base64url'), signature(user)) ? user : null;
}

/** Tells the harness that the server is up, and answers its questions about memory. */
export function announce(port, close = async () => {}) {
  process.on('message', () => {
    globalThis.gc();
    process.send(process.memoryUsage());
  });
  process.on('disconnect', () => close().then(() => process.exit()));
  console.log(`listening on ${port}`);
}
