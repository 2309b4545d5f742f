import { readFileSync } from 'node:fs';
import {
  AdapterContract,
  contractFeatures,
  type AdapterFixture,
  type ContractFeature,
  type ContractTest,
} from 'nestjs-agui/testing';
import { freshDatabase } from '../support/database.js';

/** Runs the contract, and checks the adapter's entry in the fidelity table against it. */
export function describeAdapter(fixture: AdapterFixture) {
  describeContract(fixture);
  testFidelityRow(fixture);
}

export function testFidelityRow(fixture: Pick<AdapterFixture, 'name' | 'unsupported'>) {
  test(`the fidelity table tells the truth about ${fixture.name}`, () => {
    const lines = readFileSync('docs/adapters/fidelity.md', 'utf8').split('\n');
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
