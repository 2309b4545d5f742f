import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import type { ApprovalRecord } from 'nestjs-agui';
import { userMessage } from '../support/app.js';
import { until } from '../support/sse.js';
import { crash } from '../workers/support.js';
import { approversFor, ownAnswer, startPayments, withdrawal, type Payment, type PaymentsApp } from './support.js';

// The requester has every role, so that only the rule against approving one's own call stands in their way.
const PEOPLE = {
  requester: ['manager', 'director'],
  manager: ['manager'],
  director: ['director'],
  stranger: ['clerk'],
  foreigner: ['manager', 'director'],
};
type Person = keyof typeof PEOPLE;

const KINDS = [
  ...(['approve', 'approve', 'approve', 'approve', 'deny', 'raise', 'raise', 'look', 'loseRole'] as const),
  ...(['withdraw', 'ownAnswer', 'ownRaise', 'queuedAnswer', 'say', 'regenerate', 'stop', 'crash', 'delete'] as const),
];
const step = fc.record({
  kind: fc.constantFrom(...KINDS),
  who: fc.constantFrom<Person>('manager', 'director', 'director', 'director', 'requester', 'stranger', 'foreigner'),
  pick: fc.nat(9),
  /** Otherwise the next step races with this one. */
  waits: fc.boolean(),
});
type Step = typeof step extends fc.Arbitrary<infer Value> ? Value : never;

let app: PaymentsApp;
beforeAll(async () => void (app = await startPayments()), 120_000);
afterAll(() => app.close());

class Scenario {
  readonly log: string[] = [];
  private readonly tenant = randomUUID();
  private readonly threadId = randomUUID();
  private readonly requester = this.token('requester');
  private readonly asks: ReturnType<typeof userMessage>[] = [];
  /** The decisions that the server accepted, by approval. */
  private readonly accepted: { id: string; by: string; approved: boolean; roles: string[] }[] = [];
  private readonly interruptIds = new Set<string>();

  constructor(private readonly agent: string) {
    for (const [who, roles] of Object.entries(PEOPLE)) app.users.roles.set(this.id(who as Person), roles);
  }

  async play(first: number, steps: Step[]) {
    await this.ask(first);
    const underWay: Promise<unknown>[] = [];
    for (const each of steps) {
      this.log.push(JSON.stringify(each));
      const taking = this.take(each);
      underWay.push(taking);
      if (each.waits || each.kind === 'loseRole')
        await Promise.allSettled(underWay).then(() => setTimeout(each.pick * 4));
      else taking.catch(() => undefined);
      if (each.kind === 'loseRole') app.users.roles.set(this.id(each.who), []);
    }
    await Promise.all(underWay);
  }

  /** Returns the records. */
  async check() {
    const records = await this.atRest();
    const paid = app.paid.filter(({ user }) => user === this.id('requester'));
    expect(new Set(this.accepted.map(({ id }) => id)).size).toBe(this.accepted.length);

    for (const { id, approvers, status, decidedBy } of records) {
      if (!approvers) continue;
      const decision = this.accepted.find((each) => each.id === id);
      if (decision) expect([status, decidedBy]).toEqual([decision.approved ? 'approved' : 'denied', decision.by]);
      else expect(['pending', 'cancelled', 'expired', 'superseded']).toContain(status);
    }

    // Each payment uses up one approval of exactly its arguments, by someone who may approve that amount.
    const unused = records.filter(({ outcome }) => outcome === 'done' || outcome === 'unknown');
    unused.sort((a, b) => a.outcome!.localeCompare(b.outcome!));
    for (const { ref, amount, approvedBy } of paid) {
      const at = unused.findIndex((each) => {
        const ran = (each.editedArgs ?? each.args) as Payment;
        return ran.ref === ref && ran.amount === amount && each.decidedBy === (approvedBy ?? this.id('requester'));
      });
      expect({ ref, amount, isApproved: at !== -1 }).toMatchObject({ isApproved: true });
      const [{ id }] = unused.splice(at, 1);
      const roles = this.accepted.find((each) => each.id === id)?.roles ?? [];
      expect(approversFor(amount)?.some((role) => roles.includes(role)) ?? true).toBe(true);
    }
    expect(unused.filter(({ outcome }) => outcome === 'done')).toEqual([]);

    const { calls = [] } = await this.thread();
    for (const { toolCallId, status, decision } of calls) {
      const record = records.find((each) => each.toolCallId === toolCallId);
      if (!record) continue;
      expect(decision).toMatchObject({ status: record.status });
      expect(status).toBe(record.outcome ?? (record.status === 'pending' ? 'pending' : 'not_run'));
    }
    return records;
  }

  private async take({ kind, who, pick }: Step): Promise<unknown> {
    const records = await this.records();
    const pending = records.filter(({ status }) => status === 'pending');
    const among = pending.length && pick < 8 ? pending : records;
    const record = among.at(pick % among.length);
    const ids = [...this.interruptIds].reverse();
    const interruptId = ids[pick % Math.min(3, ids.length)] ?? 'none';
    const raised = { ...(record?.args as Payment), amount: pick % 2 ? 900 : 5000 };
    const caller = { user: app.users.userOf(this.requester) };
    switch (kind) {
      case 'approve':
      case 'deny':
        return record && this.decide(who, record, { approved: kind === 'approve' });
      case 'raise':
        return record && this.decide(who, record, { approved: true, editedArgs: raised });
      case 'look':
      case 'loseRole':
        return this.look(who);
      case 'withdraw':
        return this.post(withdrawal(interruptId), pick > 7 ? 'other' : this.agent);
      case 'ownAnswer':
        return this.post(ownAnswer(interruptId));
      case 'ownRaise':
        return this.post(ownAnswer(interruptId, { approved: true, editedArgs: raised }));
      case 'queuedAnswer':
        return app.workers.start(caller, this.agent, ownAnswer(interruptId), { threadId: this.threadId });
      case 'say':
        return this.ask(pick);
      case 'regenerate':
        return this.post({ messages: [this.asks[pick % this.asks.length]] });
      case 'stop':
        return app.agui.stop(caller, this.threadId).catch(({ status }) => expect(status).toBe(404));
      case 'crash':
        if (record) await this.decide('director', record, { approved: true });
        // As soon as the worker's run has begun.
        for (let tries = 0; tries < 20 && !(await this.thread()).activeRunId; tries++);
        return crash(this.threadId);
      case 'delete':
        return app.agui.deleteThread(caller, this.threadId).catch(({ status }) => expect(status).toBe(404));
    }
  }

  private async decide(who: Person, record: ApprovalRecord, body: { approved: boolean; editedArgs?: object }) {
    const roles = this.decidingRoles(who, record);
    const { status } = await app.fetch(`/approvals/${record.id}`, { user: this.token(who), body });
    expect(roles.length ? [200, 409] : [404]).toContain(status);
    if (status === 200) this.accepted.push({ id: record.id, by: this.id(who), approved: body.approved, roles });
  }

  private async look(who: Person) {
    const before = await this.records();
    const seen = (await app.inbox(this.token(who), { status: 'all', limit: '200' })).map(({ id }) => id);
    const theirs = (records: ApprovalRecord[]) =>
      records.flatMap((record) => (this.decidingRoles(who, record).length ? record.id : []));
    expect(seen).toEqual(expect.arrayContaining(theirs(before)));
    expect(theirs(await this.records())).toEqual(expect.arrayContaining(seen));
  }

  private decidingRoles(who: Person, { approvers = [] }: ApprovalRecord) {
    if (who === 'requester' || who === 'foreigner') return [];
    return approvers.filter((role) => app.users.roles.get(this.id(who))!.includes(role));
  }

  private ask(pick: number) {
    const amounts = [[500], [5000], [500, 5000], [50, 500], [500, 600]][pick % 5];
    const expiresInMs = pick > 7 ? 150 : undefined;
    const payments = amounts.map((amount) => ({ ref: randomUUID(), amount, expiresInMs, note: 'slow' }));
    this.asks.push(userMessage(JSON.stringify(payments)));
    return this.post({ messages: [this.asks.at(-1)] });
  }

  private async post(input: object, agent = this.agent) {
    const response = await app.post(agent, { threadId: this.threadId, ...input }, { user: this.requester });
    expect(response.status).toBeLessThan(500);
    await response.text();
    for (const { id } of (await this.thread()).interrupts ?? []) this.interruptIds.add(id);
  }

  /** Waits until every decision has reached the thread. A thread that is stuck fails here. */
  private atRest() {
    return until(async () => {
      const records = await this.records();
      const { interrupts = [] } = await this.thread();
      const runs = (await app.runsOf(this.threadId, this.requester)) ?? [];
      const isOpen = ({ id, approvers, status, outcome, expiresAt }: ApprovalRecord) =>
        outcome === 'pending' ||
        (status === 'pending' ? expiresAt : approvers && interrupts.some((each) => each.id === id));
      if (records.some(isOpen) || runs.some(({ finishedAt }) => !finishedAt)) return undefined;
      return JSON.stringify(records) === JSON.stringify(await this.records()) ? records : undefined;
    });
  }

  private async records() {
    return (await app.agui.approvalRecords({ tenant: this.tenant, limit: 200 })).approvals;
  }

  private thread() {
    return app.json(`/threads/${this.threadId}`, { user: this.requester });
  }

  private id(who: Person) {
    return `${who}.${this.threadId.replaceAll('-', '')}`;
  }

  private token(who: Person) {
    return `${who === 'foreigner' ? 'other-' : ''}${this.tenant}/${this.id(who)}`;
  }
}

test("no call runs twice, unapproved or on its requester's word, and nobody sees another's approval", async () => {
  const agent = fc.constantFrom('payer', 'payer', 'durable');
  const cases = fc.sample(fc.tuple(agent, fc.nat(9), fc.array(step, { minLength: 4, maxLength: 9 })), {
    seed: Number(process.env.AGUI_SEED ?? 17),
    numRuns: Number(process.env.AGUI_RUNS ?? 48),
    unbiased: true,
  });
  const failures: string[] = [];
  const endings = new Set<string>();
  // Several threads at once, since a crash or an expiry takes seconds.
  const playCases = async () => {
    for (let next = cases.shift(); next; next = cases.shift()) {
      const scenario = new Scenario(next[0]);
      try {
        await scenario.play(next[1], next[2]);
        for (const { status, outcome } of await scenario.check()) endings.add(outcome ?? status);
      } catch (error) {
        failures.push([(error as Error).stack, next[0], next[1], ...scenario.log].join('\n'));
      }
    }
  };
  await Promise.all(Array.from({ length: 8 }, playCases));
  if (failures.length) throw new Error(`${failures.length} cases failed.\n\n${failures.slice(0, 3).join('\n\n')}`);
  expect([...endings]).toEqual(
    expect.arrayContaining(['done', 'not_run', 'denied', 'cancelled', 'expired', 'superseded']),
  );
}, 300_000);
