import { AsyncResource } from 'node:async_hooks';
import { updatedMetadata, type MetadataState } from '../../protocol/thread-metadata.js';
import { EntryCodec } from '../entry-codec.js';
import { idHashes } from '../id-hashes.js';
import type { PayloadCodec } from '../payload-codec.js';
import type { EndedRun, NewRun } from '../run.store.js';
import type { Lease, StoredState } from '../stored.js';
import { changeApprovals, commitApprovals } from './approval-statements.js';
import { Batch } from './batch.js';
import { beginSql } from './begin-sql.js';
import { combined, NOTHING_MORE, type Extension } from './extension.js';
import { chunkColumns, heldRuns, insertChunks, journalIsWhole, LEASE, type Held } from './leases.js';
import { MetadataCodec } from './metadata-codec.js';
import type { Sql } from './sql.js';
import { insertUsage, USAGE } from './usage-statement.js';

/**
 * The statements that begin, renew and finish runs. Each is one round trip and one commit, shared by the runs that
 * need it. Runs with interrupts, metadata or workers use longer forms, so that the others do not pay for those.
 */
export class RunStatements {
  /** SQL for the end of a lease that starts now. */
  readonly expiry: string;
  /** By the set of extensions that they have, as bits. Each is made when it is first needed. */
  private readonly begins: Batch<NewRun>[] = [];
  private readonly beginExtensions: [isNeeded: (run: NewRun) => unknown, extension: Extension<NewRun>][];
  private readonly renewals: Batch<{ lease: Lease }>;
  private readonly finishes: Batch<EndedRun, Held>;
  private readonly finishesWithInterrupts: Batch<EndedRun, Held>;

  constructor(
    private readonly sql: Sql,
    private readonly codec: PayloadCodec,
    leaseMs: number,
  ) {
    this.expiry = `now() + interval '${leaseMs} milliseconds'`;
    this.beginExtensions = [
      [(run) => run.interrupts.length, this.changeInterrupts()],
      [(run) => run.metadata && !run.headUid, this.storeMetadata()],
      [(run) => run.command ?? run.announce, this.storeCommand()],
      [(run) => run.approvals?.length, changeApprovals(sql.prefix, codec)],
      [(run) => run.queued, this.leaveQueue()],
    ];
    this.finishes = this.finishStatement(NOTHING_MORE);
    this.finishesWithInterrupts = this.finishStatement(
      combined([this.raiseInterrupts(), commitApprovals(sql.prefix, codec)]),
    );
    this.renewals = new Batch(
      sql,
      LEASE,
      `, ${heldRuns(sql.prefix, 'NO KEY UPDATE')}
      UPDATE ${sql.prefix}agui_runs r SET lease_expires_at = ${this.expiry}
      FROM held g WHERE r.thread = g.thread AND r.seq = g.seq RETURNING g.n`,
    );
  }

  begin(run: NewRun): Promise<unknown[]> {
    const form = this.beginExtensions.reduce((bits, [isNeeded], at) => (isNeeded(run) ? bits | (1 << at) : bits), 0);
    return (this.begins[form] ??= this.beginForm(form)).run(run);
  }

  renew(lease: Lease): Promise<unknown[]> {
    return this.renewals.run({ lease });
  }

  finish(run: EndedRun): Promise<Held[]> {
    return (run.raised.length || run.approvals?.outcomes.length ? this.finishesWithInterrupts : this.finishes).run(run);
  }

  /** Bound, so that a statement which a request needs first is still shared outside that request's context. */
  private readonly beginForm = AsyncResource.bind((form: number) =>
    this.beginStatement(combined(this.beginExtensions.flatMap(([, one], at) => (form & (1 << at) ? one : [])))),
  );

  private beginStatement(more: Extension<NewRun>): Batch<NewRun> {
    const { sql, codec } = this;
    const state = this.storeState();
    return new Batch<NewRun>(
      sql,
      {
        ...LEASE,
        head_uid: ['uuid', (run) => run.headUid],
        head_token: ['uuid', (run) => run.headToken],
        tenant: ['text', (run) => run.key.tenant],
        user_id: ['text', (run) => run.key.userId],
        thread_id: ['text', (run) => run.key.threadId],
        run_id: ['text', (run) => run.runId],
        agent: ['text', (run) => run.agent],
        title: ['payload', (run) => codec.encode(run.title, run.lease, 'title')],
        parent_seq: ['integer', (run) => run.parent?.seq],
        parent_cut: ['integer', (run) => run.parent?.cut],
        message_count: ['integer', (run) => run.input.messages.length],
        id_hashes: ['payload', (run) => idHashes(run.input.messages, [run.runId])],
        input: ['payload', (run) => codec.encodeJson(run.input, run.lease, 'input')],
        ...state.columns,
        ...more.columns,
      },
      beginSql(sql.prefix, this.expiry, state.step, more),
    );
  }

  private finishStatement(more: Extension<EndedRun>): Batch<EndedRun, Held> {
    const { sql, codec } = this;
    const s = sql.prefix;
    const state = this.storeState();
    const end = `, ${heldRuns(s, 'NO KEY UPDATE', journalIsWhole(s))}, ${insertChunks(s)}, ended AS (
        UPDATE ${s}agui_runs r
        SET status = g.status, cancel_reason = g.cancel_reason, message_count = r.message_count + g.message_count,
          id_hashes = r.id_hashes || coalesce(g.id_hashes, ''), window_start = g.window_start,
          output = g.output, native = g.native, closing = g.closing, last_event = g.last_event,
          command = NULL, checkpoint = NULL, lease_expires_at = NULL, finished_at = now()
        FROM held g WHERE r.thread = g.thread AND r.seq = g.seq)`;
    return new Batch<EndedRun, Held>(
      sql,
      {
        ...LEASE,
        ...chunkColumns(codec),
        confirmed_event: ['integer', (run) => run.confirmedEvent ?? 0],
        status: ['text', (run) => run.status],
        cancel_reason: ['text', (run) => run.cancelReason],
        message_count: ['integer', (run) => run.output.messages.length],
        id_hashes: [
          'payload',
          (run) =>
            idHashes(
              run.output.messages,
              run.raised.map(({ interrupt }) => interrupt.id),
            ),
        ],
        window_start: ['integer', (run) => run.output.window?.from],
        output: ['payload', (run) => codec.encodeJson(run.output, run.lease, 'output')],
        native: ['payload', (run) => codec.encode(run.native, run.lease, 'native')],
        closing: ['payload', (run) => codec.encodeJson(run.closing.event, run.lease, 'closing')],
        last_event: ['integer', (run) => run.closing.lastEvent],
        ...USAGE,
        ...state.columns,
        ...more.columns,
      },
      {
        needs: { usage: (run) => run.usage?.length, state: (run) => run.state },
        with: (steps) =>
          `${end}${steps.has('usage') ? `, ${insertUsage(s)}` : ''}${steps.has('state') ? state.step : ''}${more.step}
          SELECT n, watched FROM held`,
      },
    );
  }

  private storeState(): Extension<{ lease: Lease; state?: StoredState }> {
    const states = new EntryCodec(this.codec, 'state');
    return {
      columns: {
        state_key: ['text', ({ lease, state }) => state && states.encodeName(state.digest, lease)],
        state: ['payload', ({ lease, state }) => state && states.encodeValue([state.digest, state.json], lease)],
      },
      step: `, state AS (
        INSERT INTO ${this.sql.prefix}agui_states (thread, key, seq, value)
        SELECT thread, state_key, seq, state FROM held WHERE state IS NOT NULL ON CONFLICT DO NOTHING)`,
    };
  }

  private storeMetadata(): Extension<NewRun> {
    const codec = new MetadataCodec(this.codec);
    const stateOf = (run: NewRun): MetadataState =>
      updatedMetadata({ metadata: {} }, { by: 'app', changes: run.metadata! });
    return {
      columns: {
        metadata: ['payload', (run) => codec.encode(stateOf(run), run.lease)],
        digests: ['text', (run) => codec.digests(stateOf(run), run.key)],
      },
      ofThread: { names: ', metadata, metadata_digests', values: ', metadata, digests::text[]' },
      step: '',
    };
  }

  private storeCommand(): Extension<NewRun> {
    return {
      columns: {
        command: ['payload', (run) => run.command && this.codec.encodeJson(run.command, run.lease, 'command')],
        announce: ['integer', (run) => (run.announce ? 1 : 0)],
      },
      ofRun: { names: ', command, announce', values: ', command, announce = 1' },
      step: '',
    };
  }

  private leaveQueue(): Extension<NewRun> {
    const table = `${this.sql.prefix}agui_queued_runs`;
    const same = "q.thread = g.thread AND q.run_id = g.run_id AND q.uid = g.uid AND q.status = 'queued'";
    return {
      columns: {},
      // Its followers have been waiting since before it had a row to mark.
      ofRun: { names: ', watched', values: ', true' },
      condition: `, LATERAL (SELECT FROM ${table} q WHERE ${same} FOR UPDATE) waiting`,
      step: `, taken AS (DELETE FROM ${table} q USING held g WHERE ${same})`,
    };
  }

  private changeInterrupts(): Extension<NewRun> {
    const changesOf = (run: NewRun): object[] =>
      run.interrupts.map(({ seq, ordinal, status, answer, decidedBy, decidedAt, resumedBy }) => ({
        seq,
        ordinal,
        status,
        answer: answer && this.codec.encodeJson(answer, run.lease, 'answer'),
        decided_by: decidedBy?.toWellFormed(),
        decided_at: decidedAt,
        resumed_by: resumedBy,
      }));
    const table = `${this.sql.prefix}agui_interrupts`;
    return {
      columns: { changes: ['payload', (run) => JSON.stringify(changesOf(run))] },
      // The `sign` test is always true, but makes Postgres expect one row, and so find it by key instead of scanning.
      step: `, changed AS (
        UPDATE ${table} i
        SET status = c.status, answer = c.answer, decided_by = c.decided_by, decided_at = c.decided_at,
          resumed_by = c.resumed_by, changed_by = g.seq
        FROM held g, json_populate_recordset(NULL::${table}, g.changes::json) c
        WHERE sign(c.seq) = 1 AND i.thread = g.thread AND i.seq = c.seq AND i.ordinal = c.ordinal)`,
    };
  }

  private raiseInterrupts(): Extension<EndedRun> {
    const requestsOf = (run: EndedRun): string[] =>
      run.raised.map(({ interrupt, agent, continuation }) =>
        this.codec.encodeJson({ interrupt, agent, continuation }, run.lease, 'request'),
      );
    return {
      columns: { requests: ['payload', (run) => JSON.stringify(requestsOf(run))] },
      step: `, raised AS (
        INSERT INTO ${this.sql.prefix}agui_interrupts (thread, seq, ordinal, status, request, changed_by)
        SELECT thread, seq, place - 1, 'pending', request, seq
        FROM held, json_array_elements_text(requests::json) WITH ORDINALITY AS r(request, place))`,
    };
  }
}
