import { aguiEntities, aguiMigrations } from 'nestjs-agui';
import { DataSource } from 'typeorm';

export default new DataSource({
  type: 'postgres',
  url: process.env.AGUI_DATABASE_URL,
  schema: process.env.AGUI_DATABASE_SCHEMA,
  entities: [...aguiEntities],
  migrations: [...aguiMigrations],
});
