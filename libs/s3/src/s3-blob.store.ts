import {
  AbortMultipartUploadCommand,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  ListMultipartUploadsCommand,
  PutObjectCommand,
  UploadPartCommand,
  type CompletedPart,
  type S3Client,
} from '@aws-sdk/client-s3';
import { inPieces, type AguiBlobStore } from '../../../src/index.js';

/** The least that S3 takes for a part, and so all that a write holds in memory. */
const PART_BYTES = 5 * 2 ** 20;

export interface S3BlobStoreOptions {
  /** The app's own client, with its region, endpoint and credentials. */
  client: S3Client;
  bucket: string;
  /** Goes before every key. Default: `agui/`. */
  prefix?: string;
}

/** Keeps each blob as one object, in S3 or a server that speaks its API. */
export class S3BlobStore implements AguiBlobStore {
  private readonly client: S3Client;
  private readonly bucket: string;
  private readonly prefix: string;

  constructor({ client, bucket, prefix = 'agui/' }: S3BlobStoreOptions) {
    if (typeof client?.send !== 'function' || !bucket) throw new TypeError('S3BlobStore needs a client and a bucket.');
    this.client = client;
    this.bucket = bucket;
    this.prefix = prefix;
  }

  async put(key: string, bytes: AsyncIterable<Uint8Array>): Promise<void> {
    const object = this.objectAt(key);
    const Parts: CompletedPart[] = [];
    let UploadId: string | undefined;
    let onlyPiece: Uint8Array = new Uint8Array();
    for await (const Body of inPieces(bytes, PART_BYTES)) {
      // Only the last piece can be short.
      if (!UploadId && Body.length < PART_BYTES) onlyPiece = Body;
      else {
        UploadId ??= (await this.client.send(new CreateMultipartUploadCommand(object))).UploadId;
        const PartNumber = Parts.length + 1;
        const { ETag } = await this.client.send(new UploadPartCommand({ ...object, UploadId, PartNumber, Body }));
        Parts.push({ PartNumber, ETag });
      }
    }
    if (!UploadId) await this.client.send(new PutObjectCommand({ ...object, Body: onlyPiece }));
    else
      await this.client.send(new CompleteMultipartUploadCommand({ ...object, UploadId, MultipartUpload: { Parts } }));
  }

  async *get(key: string): AsyncIterable<Uint8Array> {
    const { Body } = await this.client.send(new GetObjectCommand(this.objectAt(key)));
    yield* Body as AsyncIterable<Uint8Array>;
  }

  async delete(key: string): Promise<void> {
    const object = this.objectAt(key);
    const unfinished = new ListMultipartUploadsCommand({ Bucket: object.Bucket, Prefix: object.Key });
    for (const { UploadId } of (await this.client.send(unfinished)).Uploads ?? [])
      await this.client.send(new AbortMultipartUploadCommand({ ...object, UploadId }));
    await this.client.send(new DeleteObjectCommand(object));
  }

  private objectAt(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.bucket, Key: this.prefix + key };
  }
}
