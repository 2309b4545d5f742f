import { EntitySchema, type EntitySchemaColumnOptions, type EntitySchemaOptions } from 'typeorm';

type Column = EntitySchemaColumnOptions;
type Row = Record<string, unknown>;

const text: Column = { type: 'text' };
const key: Column = { type: 'text', collation: 'C' };
const integer: Column = { type: 'integer' };
const bigint: Column = { type: 'bigint' };
const json: Column = { type: 'json' };
const time: Column = { type: 'timestamp with time zone' };
const now: Column = { ...time, default: () => 'now()' };
const flag: Column = { type: 'boolean', default: false };
const serial: Column = { ...bigint, generated: 'increment' };
const optional = (column: Column): Column => ({ ...column, nullable: true });

function table(
  name: string,
  primaryKey: Record<string, Column>,
  columns: Record<string, Column>,
  rest: Partial<EntitySchemaOptions<Row>> = {},
): EntitySchema<Row> {
  const primary = Object.entries(primaryKey).map(([field, column]): [string, Column] => [
    field,
    { ...column, primary: true, primaryKeyConstraintName: `${name}_pk` },
  ]);
  // Explicit names keep an app's naming strategy away from these columns.
  const all = [...primary, ...Object.entries(columns)].map(([field, column]) => [field, { ...column, name: field }]);
  return new EntitySchema<Row>({
    name,
    tableName: name,
    columns: Object.fromEntries(all) as Record<string, Column>,
    ...rest,
  });
}

function ofRun(name: string): EntitySchemaOptions<Row>['foreignKeys'] {
  const columnNames = ['thread', 'seq'];
  return [
    { name: `${name}_run`, target: 'agui_runs', columnNames, referencedColumnNames: columnNames, onDelete: 'CASCADE' },
  ];
}

function keyedByThread(name: string, value: Column): EntitySchema<Row> {
  const indices = [{ name: `${name}_of_run`, columns: ['thread', 'seq'] }];
  return table(name, { thread: bigint, key }, { seq: integer, value }, { foreignKeys: ofRun(name), indices });
}

/** For the `entities` of an app's own DataSource, so that its schema tools know these tables. */
export const aguiEntities: EntitySchema[] = [
  table('agui_schema', { version: integer }, { oldest_reader: integer }),
  table(
    'agui_threads',
    { id: serial },
    {
      tenant: key,
      user_id: key,
      thread_id: key,
      title: optional(text),
      agent: text,
      archived: flag,
      last_seq: integer,
      created_at: { ...now, precision: 3 },
      updated_at: { ...now, precision: 3 },
    },
    {
      uniques: [{ name: 'agui_threads_key', columns: ['tenant', 'user_id', 'thread_id'] }],
      indices: [{ name: 'agui_threads_listing', columns: ['tenant', 'user_id', 'archived', 'updated_at', 'id'] }],
    },
  ),
  table(
    'agui_runs',
    { thread: bigint, seq: integer },
    {
      run_id: optional(text),
      agent: text,
      status: text,
      parent_seq: optional(integer),
      parent_cut: optional(integer),
      size: integer,
      opening: json,
      ending: optional(json),
      native: optional(json),
      closing: optional(json),
      last_event: optional(integer),
      lease: { type: 'uuid' },
      lease_expires_at: optional(time),
      stop_requested: flag,
      watched: flag,
      started_at: now,
      finished_at: optional(time),
    },
    {
      indices: [{ name: 'agui_runs_running', columns: ['stop_requested'], where: "status = 'running'" }],
      foreignKeys: [
        {
          name: 'agui_runs_thread',
          target: 'agui_threads',
          columnNames: ['thread'],
          referencedColumnNames: ['id'],
          onDelete: 'CASCADE',
        },
      ],
    },
  ),
  table(
    'agui_events',
    { thread: bigint, seq: integer, last_event: integer },
    { events: text, created_at: now },
    { foreignKeys: ofRun('agui_events'), indices: [{ name: 'agui_events_age', columns: ['created_at'] }] },
  ),
  keyedByThread('agui_states', json),
  keyedByThread('agui_records', text),
  table(
    'agui_usage',
    { id: serial },
    {
      tenant: key,
      user_id: key,
      agent: text,
      input_tokens: bigint,
      output_tokens: bigint,
      total_tokens: bigint,
      created_at: now,
    },
    { indices: [{ name: 'agui_usage_owner', columns: ['tenant', 'user_id', 'created_at'] }] },
  ),
];
