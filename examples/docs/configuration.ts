import { ConfigModule, type ConfigType } from '@nestjs/config';
import { aguiConfig, aguiEntities, aguiMigrations, AguiModule } from 'nestjs-agui';
import { DataSource } from 'typeorm';

const user = (request: { user?: { id: string } }): string | undefined => request.user?.id;

export const fromEnvironment = AguiModule.forRootAsync({
  prefix: 'ai',
  imports: [ConfigModule.forFeature(aguiConfig)],
  inject: [aguiConfig.KEY],
  useFactory: (config: ConfigType<typeof aguiConfig>) => ({ ...config, user }),
});

export const dataSource = new DataSource({
  type: 'postgres',
  url: process.env.DATABASE_URL,
  entities: [...aguiEntities],
  migrations: [...aguiMigrations],
});

export const onOwnConnection = AguiModule.forRootAsync({
  inject: [DataSource],
  useFactory: (dataSource: DataSource) => ({ user, database: { dataSource } }),
});
