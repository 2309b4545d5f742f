import { IncomingMessage, ServerResponse } from 'node:http';
import { Socket } from 'node:net';
import { jest } from '@jest/globals';
import { MemoryBudget } from '../memory/memory-budget.js';
import { AguiFrame } from '../protocol/frame.js';
import { EventStream } from './event-stream.js';
import { WriteLoad } from './write-load.js';

const text = (delta: string, messageId = 'm') => ({ type: 'TEXT_MESSAGE_CONTENT', messageId, delta });
const args = (delta: string, toolCallId: string) => ({ type: 'TOOL_CALL_ARGS', toolCallId, delta });

/** A stream whose first token has gone out. `writes` has the later ones, each as its deltas and types. */
function open({ busy = true, deltaWaitMs = 40 } = {}) {
  const response = new ServerResponse(new IncomingMessage(new Socket()));
  const writes: string[] = [];
  const record = (data: any): any =>
    writes.push(
      Array.from(data.matchAll(/data: (.*)/g), ([, json]: string[]) => JSON.parse(json))
        .map(({ delta, type }) => delta ?? type)
        .join(' '),
    );
  jest.spyOn(response, 'write').mockImplementation(record);
  jest.spyOn(response, 'end').mockImplementation(record);
  const load = new WriteLoad(deltaWaitMs);
  const memory = new MemoryBudget({ limits: {} } as any).open(undefined);
  const stream = new EventStream(response, undefined, 2 ** 20, memory, load, () => undefined);
  const send = (event: any) => {
    if (busy) for (let others = 0; others < 200; others++) load.add(performance.now());
    stream.write(new AguiFrame(event));
    jest.runAllTicks();
  };
  send(text('first'));
  expect(writes.splice(0)).toEqual(['first']);
  return { stream, writes, send, calm: () => (busy = false) };
}

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

describe('a busy process', () => {
  it('lets deltas share a write, and holds none for 40 ms', () => {
    const { writes, send } = open();
    for (const delta of 'abcd') {
      send(text(delta));
      jest.advanceTimersByTime(19);
    }
    expect(writes).toEqual(['a b', 'c d']);
  });

  it('holds no first delta of a message or a call, also where they interleave', () => {
    const { writes, send } = open();
    for (const event of [
      text('a'),
      args('x1', 'x'),
      args('y1', 'y'),
      args('x2', 'x'),
      args('y2', 'y'),
      text('n1', 'n'),
    ])
      send(event);
    expect(writes).toEqual(['a x1', 'y1', 'x2 y2 n1']);
  });

  it.each(['TEXT_MESSAGE_END', 'TOOL_CALL_START', 'RUN_FINISHED', 'RUN_ERROR'])('holds no %s', (type) => {
    const { writes, send } = open();
    send(text('a'));
    send({ type });
    expect(writes).toEqual([`a ${type}`]);
    jest.runAllTimers();
    expect(writes).toHaveLength(1);
  });

  it('ends a stream with what it holds', () => {
    const { stream, writes, send } = open();
    send(text('a'));
    stream.end();
    jest.runAllTimers();
    expect(writes).toEqual(['a']);
  });

  it('holds nothing of a stream that is too slow to share a write', () => {
    const { writes, send } = open();
    jest.advanceTimersByTime(45);
    send(text('a'));
    expect(writes).toEqual(['a']);
  });

  it('holds nothing with a deltaWaitMs of 0', () => {
    const { writes, send } = open({ deltaWaitMs: 0 });
    send(text('a'));
    expect(writes).toEqual(['a']);
  });

  it('stops holding once the load is gone', () => {
    const { writes, send, calm } = open();
    send(text('a'));
    calm();
    for (const delta of 'bcdefghijk') {
      jest.advanceTimersByTime(20);
      send(text(delta));
    }
    expect(writes[0]).toBe('a b');
    expect(writes.slice(-3)).toEqual(['i', 'j', 'k']);
  });
});

it('an idle process holds nothing back', () => {
  const { writes, send } = open({ busy: false });
  for (let count = 1; count <= 300; count++) {
    jest.advanceTimersByTime(1);
    send(text('a'));
    expect(writes).toHaveLength(count);
  }
});
