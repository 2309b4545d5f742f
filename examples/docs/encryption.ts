import { AguiModule } from 'nestjs-agui';

const user = (request: { user?: { id: string } }): string | undefined => request.user?.id;

export const encrypted = AguiModule.forRoot({
  user,
  database: { url: process.env.DATABASE_URL },
  encryption: { keys: { '2027-01': process.env.THREAD_KEY! }, current: '2027-01' },
});
