import fc from 'fast-check';
import type { Position, Stretch } from '../sessions/stored.js';
import { BranchShape } from './forks.js';

/** The parent of each run. Every run has two messages, so a cut is always after the first. */
const trees = fc
  .array(fc.tuple(fc.nat(), fc.constantFrom('next', 'next', 'whole', 'cut', 'root')), { minLength: 1, maxLength: 14 })
  .map((steps) =>
    steps.map(([pick, kind], index): Position | undefined => {
      if (!index || kind === 'root') return undefined;
      return kind === 'next' ? { seq: index } : { seq: 1 + (pick % index), ...(kind === 'cut' && { cut: 1 }) };
    }),
  );

function stretchesOf(parents: (Position | undefined)[]): Stretch[] {
  const stretches: Stretch[] = [];
  for (const [index, parent] of parents.entries()) {
    if (parent?.seq !== index || parent.cut) stretches.push({ first: index + 1, parent } as Stretch);
    Object.assign(stretches.at(-1)!, { last: index + 1, runId: `run-${index + 1}` });
  }
  return stretches;
}

/** The run of each message on the branch. */
function messagesOf(parents: (Position | undefined)[], at: Position | undefined): number[] {
  return at ? [...messagesOf(parents, parents[at.seq - 1]), at.seq, ...(at.cut ? [] : [at.seq])] : [];
}

test('the forks of a branch are where the other tips first hold another message', () => {
  const property = fc.property(trees, fc.nat(), (parents, pick) => {
    const seqs = parents.map((_, index) => index + 1);
    const tip = seqs[pick % seqs.length];
    const read = messagesOf(parents, { seq: tip });
    const expected = new Map<string, object>();
    for (const seq of seqs.filter((each) => !parents.some((parent) => parent?.seq === each && !parent.cut))) {
      const other = messagesOf(parents, { seq });
      const index = read.findIndex((run, at) => run !== other[at]);
      const isCut = (at: number) => other[at] !== other[at - 1] && other[at] !== other[at + 1];
      const [at, instead] = [read[index], other.find((_, place) => place >= index && !isCut(place))];
      if (index !== -1) expected.set(`${at} ${instead}`, { at, instead, runId: `run-${seq}` });
    }
    const shape = new BranchShape(stretchesOf(parents), tip);
    expect(new Set(shape.forks())).toEqual(new Set(expected.values()));
    expect(seqs.filter((seq) => shape.has(seq))).toEqual([...new Set(read)]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
