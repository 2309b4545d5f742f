import { readFileSync } from 'node:fs';
import {
  AdapterContract,
  contractExtras,
  contractFeatures,
  type AdapterFixture,
  type ContractFeature,
  type ContractTest,
} from 'nestjs-agui/testing';
import { coverageOf } from '../../libs/testing/src/contract/coverage.js';
import { freshDatabase } from '../support/database.js';

/** Runs the contract, and checks the adapter's entry in the fidelity table against it. */
export function describeAdapter(fixture: AdapterFixture) {
  describeContract(fixture);
  testFidelityRow(fixture);
  if (fixture.wireFormats) testWireFormats(fixture);
}

const fidelity = () => readFileSync('docs/adapters/fidelity.md', 'utf8');

/** The message of a failure is the section to put into the page. */
function testWireFormats(fixture: AdapterFixture) {
  test(`the fidelity page says what ${fixture.name} was tested on`, () => {
    const { name, wireFormats = [], gaps = {} } = fixture;
    const words = { checked: 'yes', unchecked: 'no', absent: 'n/a' };
    const rows = [
      ['', ...wireFormats],
      ['---', ...wireFormats.map(() => '---')],
      ['Cases', ...wireFormats.map((_, index) => (index === 0 ? 'all' : 'wire'))],
      ...(['reasoning', 'signatures', 'usage', 'images', 'documents', ...contractExtras] as const).map((need) => [
        need,
        ...wireFormats.map((format) => words[coverageOf(fixture, need, format)]),
      ]),
    ];
    const reasons = Object.entries(gaps).flatMap(([format, lost]) =>
      Object.entries(lost).map(([need, reason]) => `- **${need} on ${format}:** ${reason}`),
    );
    const table = rows.map((row) => `| ${row.join(' | ')} |`);
    const section = [`### ${name}`, '', ...table, '', ...reasons].join('\n').trim();
    const written = fidelity()
      .split(/^(?=#)/m)
      .find((each) => each.startsWith(`### ${name}\n`));
    if (written?.trim() !== section) throw new Error(`docs/adapters/fidelity.md should say:\n\n${section}`);
  });
}

export function testFidelityRow(fixture: Pick<AdapterFixture, 'name' | 'unsupported'>) {
  test(`the fidelity table tells the truth about ${fixture.name}`, () => {
    const lines = fidelity().split('\n');
    const row = (first: string) =>
      lines
        .map(cells)
        .find((each) => each[0] === first)
        ?.slice(1);
    const features = Object.keys(contractFeatures) as ContractFeature[];
    const unsupported = fixture.unsupported ?? {};

    expect(row('Adapter')).toEqual(features);
    expect(row(fixture.name)).toEqual(features.map((feature) => (feature in unsupported ? 'no' : 'yes')));
    expect(lines.filter((line) => line.startsWith(`- **${fixture.name},`)).sort()).toEqual(
      Object.entries(unsupported)
        .map(([feature, reason]) => `- **${fixture.name}, ${feature}:** ${reason}`)
        .sort(),
    );
  });
}

export function describeContract(fixture: AdapterFixture, applies: (test: ContractTest) => boolean = () => true) {
  describe(fixture.name, () => {
    const contract = new AdapterContract(fixture);
    beforeAll(() => contract.start(freshDatabase()), 120_000);
    afterAll(() => contract.stop());
    for (const { name, run } of contract.tests.filter(applies)) test(name, run);
  });
}

const cells = (line: string) =>
  line
    .split('|')
    .slice(1, -1)
    .map((cell) => cell.trim());
