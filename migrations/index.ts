import { CreateAguiTables1798761600000 } from './1798761600000-create-agui-tables.js';
import { UpgradeAguiTables1798848000000 } from './1798848000000-upgrade-agui-tables.js';
import type { SqlMigration } from './sql-migration.js';

/** For the `migrations` of an app's own DataSource. Oldest first. */
export const aguiMigrations: (new () => SqlMigration)[] = [
  CreateAguiTables1798761600000,
  UpgradeAguiTables1798848000000,
];
