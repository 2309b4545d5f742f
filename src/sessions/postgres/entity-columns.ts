import { EntitySchema, type EntitySchemaColumnOptions, type EntitySchemaOptions } from 'typeorm';

type Column = EntitySchemaColumnOptions;

export const text: Column = { type: 'text' };
export const key: Column = { type: 'text', collation: 'C' };
export const uuid: Column = { type: 'uuid' };
export const integer: Column = { type: 'integer' };
export const bigint: Column = { type: 'bigint' };
export const time: Column = { type: 'timestamp with time zone' };
export const now: Column = { ...time, default: () => 'now()' };
export const flag: Column = { type: 'boolean', default: false };
export const optional = (column: Column): Column => ({ ...column, nullable: true });
export const primary = (column: Column): Column => ({ ...column, primary: true });

export const owner = { tenant: key, userId: key };

export function columnName(field: string): string {
  return field.replace(/[A-Z]/g, '_$&').toLowerCase();
}

export function table<Row>(
  name: string,
  columns: Record<keyof Row, Column>,
  rest: Partial<EntitySchemaOptions<Row>> = {},
): EntitySchema<Row> {
  // Explicit names keep an app's naming strategy away from these columns.
  const named = Object.entries<Column>(columns).map(([field, column]) => [
    field,
    {
      ...column,
      name: columnName(field),
      primaryKeyConstraintName: column.primary ? `${name}_pk` : undefined,
    },
  ]);
  return new EntitySchema<Row>({
    name,
    tableName: name,
    columns: Object.fromEntries(named) as EntitySchemaOptions<Row>['columns'],
    // Only the migrations change these tables. TypeORM would drop a column whose type changed, with its data.
    synchronize: false,
    ...rest,
  });
}
