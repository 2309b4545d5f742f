import { createHash, randomBytes, randomUUID } from 'node:crypto';
import type { AguiBlobStore } from 'nestjs-agui';
import { Database } from 'nestjs-agui/store';
import { BlobsService } from '../../src/blobs/blobs.service.js';
import { SessionRepository } from '../../src/sessions/session.repository.js';
import { startApp, type AppSetup } from '../support/app.js';

export const MB = 2 ** 20;

/** With S3_ENDPOINT, blobs go to a new bucket there. Otherwise they go to the database. */
async function bucket() {
  if (!process.env.S3_ENDPOINT) return undefined;
  const s3 = await import('@aws-sdk/client-s3');
  const { S3BlobStore } = await import('nestjs-agui/s3');
  const client = new s3.S3Client({
    endpoint: process.env.S3_ENDPOINT,
    region: 'us-east-1',
    forcePathStyle: true,
    credentials: { accessKeyId: 'test', secretAccessKey: 'test' },
  });
  const Bucket = `agui-${randomUUID()}`;
  await client.send(new s3.CreateBucketCommand({ Bucket }));
  return {
    store: new S3BlobStore({ client, bucket: Bucket }) as AguiBlobStore,
    async keys() {
      const { Contents = [] } = await client.send(new s3.ListObjectsV2Command({ Bucket }));
      const { Uploads = [] } = await client.send(new s3.ListMultipartUploadsCommand({ Bucket }));
      return [...Contents, ...Uploads].map(({ Key }) => Key!.slice('agui/'.length));
    },
  };
}

export async function startBlobApp({ options, ...setup }: AppSetup) {
  const s3 = await bucket();
  const app = await startApp({
    ...setup,
    // The client and the provider share the app's thread, and large values can hold it for longer than a lease.
    options: { timing: { leaseMs: 120_000 }, ...options, attachments: { store: s3?.store, ...options?.attachments } },
  });
  const { sql } = app.nest.get(Database);
  const blobs = app.nest.get(BlobsService);
  /** `$agui_x` names a table. */
  const query = (text: string, values?: unknown[]) =>
    sql.queryUnprepared<any>(text.replaceAll('$agui_', `${sql.prefix}agui_`), values);
  const sweep = async () => {
    while (await blobs.sweep());
  };
  return Object.assign(app, {
    blobs,
    /** Where the bytes are. */
    store: s3?.store ?? app.nest.get(SessionRepository).blobBytes,
    query,
    sweep,
    /** The keys that the store has bytes for, whatever the catalog says. */
    keys: async (): Promise<string[]> =>
      s3 ? s3.keys() : (await query('SELECT DISTINCT blob FROM $agui_blob_chunks')).map(({ blob }) => blob),
    /** Sweeps as if two days had gone by. */
    async sweepLater() {
      await query(`UPDATE $agui_blob_references SET check_at = check_at - interval '2 days'`);
      await query(
        `UPDATE $agui_blobs SET created_at = created_at - interval '2 days', delete_at = delete_at - interval '2 days'`,
      );
      await sweep();
    },
    /** The characters in all the rows that hold a thread's content. */
    async rowSize() {
      const [{ size }] = await query(`SELECT (
        (SELECT coalesce(sum(length(input) + coalesce(length(output), 0) + coalesce(length(native), 0)), 0) FROM $agui_runs) +
        (SELECT coalesce(sum(length(value)), 0) FROM $agui_records) +
        (SELECT coalesce(sum(length(events)), 0) FROM $agui_events))::float8 AS size`);
      return size as number;
    },
    upload: (body: Uint8Array, { user = 'alice', type = 'application/pdf' } = {}) =>
      app.fetch('/uploads', { method: 'PUT', body, user, headers: { 'content-type': type } }),
    download: (url: string, user = 'alice') =>
      fetch(app.origin + url, { headers: { authorization: `Bearer ${user}` } }),
  });
}

export type BlobApp = Awaited<ReturnType<typeof startBlobApp>>;

export const file = (bytes: number) => randomBytes(bytes).toString('base64');
export const document = (value: string) => ({
  type: 'document',
  source: { type: 'data', mimeType: 'application/pdf', value },
});
export const text = (value: string) => ({ type: 'text', text: value });
/** Words, so that nothing takes it for base64. */
export const prose = (length: number, word = randomUUID().slice(0, 7)) => `${word} `.repeat(length / (word.length + 1));

/** To compare, so that a failure does not print megabytes. */
export const hash = (value: unknown) => createHash('sha1').update(JSON.stringify(value)).digest('hex');
export const base64Of = async (response: Response) => Buffer.from(await response.arrayBuffer()).toString('base64');

export const toolResult = (content: unknown, toolCallId: string = randomUUID()) => [
  { type: 'TOOL_CALL_CHUNK', toolCallId, toolCallName: 'read', delta: '{}' },
  { type: 'TOOL_CALL_RESULT', toolCallId, messageId: `${toolCallId}-result`, content },
];
