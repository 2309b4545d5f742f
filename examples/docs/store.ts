import { Injectable, Logger } from '@nestjs/common';
import { AguiModule } from 'nestjs-agui';
import { PostgresRepository, PostgresThreadStore, type ThreadKey, type ThreadStore } from 'nestjs-agui/store';

const user = (request: { user?: { id: string } }): string | undefined => request.user?.id;

class AuditedThreadStore extends PostgresThreadStore {
  override async delete(key: ThreadKey): Promise<boolean> {
    const deleted = await super.delete(key);
    if (deleted) Logger.log(`Deleted ${JSON.stringify(key)}`, 'Audit');
    return deleted;
  }
}

@Injectable()
export class AuditedRepository extends PostgresRepository {
  override readonly threads: ThreadStore = new AuditedThreadStore(this.database, this.codec);
}

export const audited = AguiModule.forRoot({
  user,
  repository: AuditedRepository,
  database: { url: process.env.DATABASE_URL },
});
