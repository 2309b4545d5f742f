import assert from 'node:assert/strict';
import { importPeer } from '../../../../src/index.js';
import type { ContractDatabase } from './app.js';
import type { ContractCase } from './case.js';
import { approvalCases } from './cases/approvals.js';
import { attachmentCases } from './cases/attachments.js';
import { budgetCases } from './cases/budgets.js';
import { editCases } from './cases/edits.js';
import { endingCases } from './cases/endings.js';
import { failureCases } from './cases/failures.js';
import { frontendToolCases } from './cases/frontend-tools.js';
import { historyCases } from './cases/history.js';
import { multiAgentCases } from './cases/multi-agent.js';
import { nativeApprovalCases } from './cases/native-approvals.js';
import { outputCases } from './cases/output.js';
import { serverToolCases } from './cases/server-tools.js';
import { streamingCases } from './cases/streaming.js';
import { toolCallCases } from './cases/tool-calls.js';
import { coverageOf } from './coverage.js';
import { contractFeatures, type ContractExtra, type ContractFeature } from './features.js';
import type { AdapterFixture, WireFormatName } from './fixture.js';
import type { Stage } from './stage.js';

const allCases: ContractCase[] = [
  ...streamingCases,
  ...toolCallCases,
  ...attachmentCases,
  ...historyCases,
  ...failureCases,
  ...endingCases,
  ...outputCases,
  ...serverToolCases,
  ...frontendToolCases,
  ...approvalCases,
  ...nativeApprovalCases,
  ...editCases,
  ...multiAgentCases,
  ...budgetCases,
];

export interface ContractTest {
  name: string;
  needs: (ContractFeature | ContractExtra)[];
  /** Set if the fixture lists its `wireFormats`. */
  format?: WireFormatName;
  run: () => Promise<void>;
}

/** The tests that every adapter must pass, for any test runner. Run them one at a time, between `start` and `stop`. */
export class AdapterContract {
  readonly tests: ContractTest[];
  private stage?: Stage;

  constructor(private readonly fixture: AdapterFixture) {
    const unsupported = fixture.unsupported ?? {};
    const features = Object.keys(contractFeatures) as ContractFeature[];
    const declarations = features.map((feature) => declaration(feature, unsupported[feature]));
    const [main, ...others] = fixture.wireFormats ?? [];
    const wireCases = allCases.filter(({ wire }) => wire);
    this.tests = [
      ...this.testsOf([...declarations, ...allCases], main),
      ...others.flatMap((format) => this.testsOf(wireCases, format, `on ${format}, `)),
    ];
  }

  /** The app restarts several times, so `database` must keep its data and migrate itself. */
  async start(database: ContractDatabase): Promise<void> {
    const { Stage } = await importPeer(['@ag-ui/client'], () => import('./stage.js'));
    this.stage = await Stage.create(this.fixture, database);
    await this.stage.restart();
  }

  async stop(): Promise<void> {
    await this.stage?.close();
  }

  private testsOf(cases: ContractCase[], format: WireFormatName | undefined, prefix = ''): ContractTest[] {
    return cases
      .map((each) => ({
        name: prefix + each.name,
        needs: each.needs ?? [],
        format,
        run: () => this.play(each, format),
      }))
      .filter(({ needs }) => needs.every((need) => coverageOf(this.fixture, need, format) === 'checked'));
  }

  private play(contractCase: ContractCase, format: WireFormatName | undefined): Promise<void> {
    assert.ok(this.stage, 'Call start() before the tests.');
    return this.stage.play(contractCase, format);
  }
}

/** A feature's cases are left out only if clients are told that it is missing, and readers why. */
function declaration(feature: ContractFeature, reason: string | undefined): ContractCase {
  const supported = reason === undefined;
  return {
    name: supported ? `declares ${feature}` : `declares that it lacks ${feature}: ${reason}`,
    run: async ({ capabilities }) => {
      assert.notEqual(reason?.trim(), '', `Say why ${feature} is unsupported.`);
      assert.equal(
        contractFeatures[feature](capabilities),
        supported,
        `The capability for ${feature} must be ${supported}.`,
      );
    },
  };
}
