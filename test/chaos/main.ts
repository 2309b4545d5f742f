import { parseArgs } from 'node:util';
import { chaos } from './chaos.js';
import { FAULT_NAMES, type FaultName } from './faults.js';
import { PLANTED } from './planted.js';
import { soak } from './soak.js';

const USAGE = `npm run chaos -- [--short | --plant | --soak] [--runs N] [--faults N] [--seed N]
  (no mode)  10,000 runs and 100 faults, or more of one until both are reached
  --short    500 runs and one fault of each kind
  --plant    plants bugs in the app, and passes only if the checker reports each
  --soak     50,000 runs without faults, and passes only if the heap levels off`;

const [flag, number] = [{ type: 'boolean' }, { type: 'string' }] as const;
const { values } = parseArgs({
  options: { short: flag, plant: flag, soak: flag, help: flag, runs: number, faults: number, seed: number },
});

function count(name: 'runs' | 'faults' | 'seed', fallback: number) {
  if (/^\d+$/.test(values[name] ?? '0')) return Number(values[name] ?? fallback);
  throw new Error(`--${name} must be a whole number.\n${USAGE}`);
}

async function passes(): Promise<boolean> {
  if (values.help) return (console.log(USAGE), true);
  if (values.soak) return soak(count('runs', 50_000));
  const [runs, faults] = values.plant ? [400, 1] : values.short ? [500, FAULT_NAMES.length] : [10_000, 100];
  const plan = { runs: count('runs', runs), faults: count('faults', faults), seed: count('seed', 1) };
  // One planted bug shows only after the database has lost commits.
  const kinds: FaultName[] = values.plant ? ['restore a dump'] : FAULT_NAMES;
  const violations = await chaos({ ...plan, kinds, plant: values.plant });
  if (!values.plant) return violations.length === 0;
  const missed = Object.entries(PLANTED).flatMap(([bug, [promise, sign]]) => {
    const found = violations.filter((violation) => violation.promise === promise && sign.test(violation.detail));
    console.log(`${found.length}\treports of a planted bug: ${bug}`);
    return found.length ? [] : bug;
  });
  console.log(missed.length ? `The checker missed: ${missed.join('; ')}` : 'The checker caught every planted bug.');
  return missed.length === 0;
}

process.exit((await passes()) ? 0 : 1);
