import { S3Client } from '@aws-sdk/client-s3';
import { AguiModule } from 'nestjs-agui';
import type { AguiHttpAgent } from 'nestjs-agui/client';
import { S3BlobStore } from 'nestjs-agui/s3';

const user = (request: { user?: { id: string } }): string | undefined => request.user?.id;

export async function ask(agent: AguiHttpAgent, file: File): Promise<void> {
  const { source } = await agent.client.upload(file);
  agent.addMessage({
    id: crypto.randomUUID(),
    role: 'user',
    content: [
      { type: 'text', text: 'Summarise this.' },
      { type: 'document', source, metadata: { filename: file.name } },
    ],
  });
  await agent.runAgent();
}

export const onS3 = AguiModule.forRoot({
  user,
  database: { url: process.env.DATABASE_URL },
  attachments: { store: new S3BlobStore({ client: new S3Client({}), bucket: 'chat-files' }) },
});
