import type { Message } from '@ag-ui/client';
import { trimTranscript } from './trim-transcript.js';

const ROLES = { u: 'user', a: 'assistant', t: 'tool', r: 'reasoning' };

/** Ids name the roles. In the answer, a message without its text is in brackets. */
function trim(ids: string, stored: string[] = []) {
  const messages = ids
    .split(' ')
    .filter(Boolean)
    .map((id) => ({ id, role: ROLES[id[0]], content: 'text' }) as Message);
  return trimTranscript(messages, new Set(stored))
    .map(({ id, content }) => (content ? id : `(${id})`))
    .join(' ');
}

describe('trimTranscript', () => {
  it.each([
    ['nothing', '', ''],
    ['a first message', 'u1', 'u1'],
    ['messages that have no answer yet', 'u1 u2', 'u1 u2'],
    ['a long thread', 'u1 a1 u2 r2 a2 u3', '(u2) (r2) (a2) u3'],
    ['several new messages', 'u1 a1 u2 u3', '(u1) (a1) u2 u3'],
    ['a greeting before the first message', 'a0 u1', '(a0) u1'],
    ['results of frontend tools', 'u1 a1 u2 a2 t1 t2', '(u2) (a2) t1 t2'],
    ['a result that the agent talked past', 'u1 a1 t1 a2', '(u1) (a1) t1 a2'],
  ])('keeps what the server reads of %s', (_, ids, expected) => {
    expect(trim(ids)).toBe(expected);
  });

  it('leaves out the text of results that came from the server', () => {
    expect(trim('u1 a1 t1 t2 u2', ['t1'])).toBe('(u1) (a1) (t1) t2 u2');
  });
});
