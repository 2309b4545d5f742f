import type { Program } from './processes.js';

export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5);
export const WARM_UP_ROUNDS = 2;

export interface Contender {
  programs: Program[];
  /** Does one round, and returns one entry per job. */
  round(): Promise<unknown[]>;
}

/** Per job. */
export interface Cost {
  cpuMs: number;
  /** The part of `cpuMs` that each program used. */
  partsMs: number[];
  wallMs: number;
  results: any[];
}

/** Warms the contenders up, then lets them take turns. Means, so that a vacuum or a collection counts. */
export async function compare(...contenders: Contender[]): Promise<Cost[]> {
  const totals = contenders.map(({ programs }) => ({ parts: programs.map(() => 0), wall: 0, results: [] as any[] }));
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    for (const [index, contender] of contenders.entries()) {
      const start = performance.now();
      const results = await contender.round();
      const wall = performance.now() - start;
      const parts = contender.programs.map((program) => program.takeCpuMs());
      if (round < 0) continue;
      const total = totals[index];
      total.parts = total.parts.map((sum, part) => sum + parts[part]);
      total.wall += wall;
      total.results = total.results.concat(results);
    }
  }
  return totals.map(({ parts, wall, results }) => {
    const partsMs = parts.map((part) => part / results.length);
    return { cpuMs: partsMs.reduce((sum, part) => sum + part), partsMs, wallMs: wall / results.length, results };
  });
}

export const median = (values: number[]) => percentile(values, 0.5);

export const percentile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length * share)];

/** The rows that BENCH_ROWS, a regular expression, asks for. */
export function chosen<T>(rows: Record<string, T>) {
  return Object.entries(rows).filter(([name]) => new RegExp(process.env.BENCH_ROWS ?? '', 'i').test(name));
}

type Cell = string | number;

/** Prints a Markdown table, a row at a time, with numbers to three digits. */
export function table(...headings: string[]) {
  const format = (cell: Cell) =>
    typeof cell === 'number' ? cell.toLocaleString('en', { maximumSignificantDigits: 3 }) : cell;
  const row = (...cells: Cell[]) => console.log(`| ${cells.map(format).join(' | ')} |`);
  console.log();
  row(...headings);
  row('---', ...headings.slice(1).map(() => '--:'));
  return row;
}
