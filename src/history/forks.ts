import type { Position, Stretch } from '../sessions/stored.js';

/** Another branch, seen from the one that is being read. */
export interface Fork {
  /** The first run on the read branch that the other branch lacks, wholly or in part. */
  at: number;
  /** The run that the other branch has in its place. */
  instead: number;
  /** The newest run behind that one. */
  runId: string;
}

type Parting = Omit<Fork, 'runId'>;

/** Where the read branch leaves a stretch, and the run that it goes on with. */
interface Exit {
  position: Position;
  next?: number;
}

/** A branch in a thread's tree, worked out from the tree's stretches alone. */
export class BranchShape {
  private readonly exits = new Map<Stretch, Exit>();
  private root = 1;

  constructor(
    private readonly stretches: Stretch[],
    tipSeq: number,
  ) {
    let exit: Partial<Exit> = { position: { seq: tipSeq } };
    for (const stretch of stretches.toReversed()) {
      if (!exit.position || exit.position.seq < stretch.first) continue;
      this.exits.set(stretch, exit as Exit);
      exit = { position: stretch.parent, next: (this.root = stretch.first) };
    }
  }

  has(seq: number): boolean {
    return seq <= (this.exits.get(this.stretchOf(seq))?.position.seq ?? 0);
  }

  /** The branches that part from this one. Those that only go on behind its tip are none. */
  forks(): Fork[] {
    const partings = new Map<Stretch, Parting | undefined>();
    const continued = new Set(this.stretches.map(({ parent }) => (parent?.cut === undefined ? parent?.seq : 0)));
    const newest = new Map<string, Fork>();
    for (const stretch of this.stretches) {
      const parting = this.partingOf(stretch, partings);
      partings.set(stretch, parting);
      if (parting && !continued.has(stretch.last))
        newest.set(`${parting.at} ${parting.instead}`, { ...parting, runId: stretch.runId });
    }
    return [...newest.values()];
  }

  /** Where the way to the end of this stretch parts from the read branch. `earlier` has that of older stretches. */
  private partingOf(stretch: Stretch, earlier: Map<Stretch, Parting | undefined>): Parting | undefined {
    const { first, parent } = stretch;
    const own = this.exits.get(stretch);
    if (own) return own.next === undefined ? undefined : { at: own.next, instead: runAfter(own.position) };
    if (!parent) return { at: this.root, instead: first };
    const from = this.stretchOf(parent.seq);
    const exit = this.exits.get(from);
    const order = exit ? compare(parent, exit.position) : 1;
    if (order > 0) {
      const parting = earlier.get(from);
      // A regeneration inside the run that stands in for ours is one more version of the same turn.
      return parent.cut !== undefined && parent.seq === parting?.instead ? { at: parting.at, instead: first } : parting;
    }
    const at = order < 0 ? runAfter(parent) : exit!.next;
    return at === undefined ? undefined : { at, instead: first };
  }

  private stretchOf(seq: number): Stretch {
    return this.stretches.findLast(({ first }) => first <= seq)!;
  }
}

/** The run of the same stretch that holds the next message. */
function runAfter({ seq, cut }: Position): number {
  return cut === undefined ? seq + 1 : seq;
}

function compare(a: Position, b: Position): number {
  return a.seq - b.seq || (a.cut ?? Number.MAX_SAFE_INTEGER) - (b.cut ?? Number.MAX_SAFE_INTEGER);
}
