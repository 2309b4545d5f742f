import { Readable } from 'node:stream';
import type { Message } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { BlobsService } from '../blobs/blobs.service.js';
import { valueName } from '../blobs/run-blob-writer.js';
import { uploadUrl } from '../blobs/sent-messages.js';
import { blobValuesOf } from '../blobs/stored-messages.js';
import { AguiSettings } from '../config/options.js';
import { isMediaType } from '../protocol/attachments.js';
import { refusal, threadNotFound } from '../protocol/errors.js';
import { allValues, EXCERPT_LENGTH } from '../protocol/message-values.js';
import type { Upload } from '../protocol/views.js';
import { SessionRepository } from '../sessions/session.repository.js';
import { messagesOf, type ThreadKey, type ThreadOwner } from '../sessions/stored.js';

/** Few, because a row that an earlier release wrote holds its attachments. */
const MESSAGES_PER_READ = 8;

export interface AguiAttachment {
  mimeType: string;
  size: number;
  stream: Readable;
}

export interface AguiFile {
  mimeType: string;
  bytes: AsyncIterable<Uint8Array>;
  /** If it is known, a file that is too large is refused unread. */
  size?: number;
}

/** Takes uploads, and serves what the links in a thread point to. */
@Injectable()
export class AttachmentsService {
  constructor(
    private readonly repository: SessionRepository,
    private readonly blobs: BlobsService,
    private readonly settings: AguiSettings,
  ) {}

  async upload(owner: ThreadOwner, file: AguiFile, basePath: string): Promise<Upload> {
    const { uploadBytes } = this.settings.attachments;
    const { uploadsMs } = this.settings.retention;
    const mimeType = file.mimeType.trim().toLowerCase();
    if (!isMediaType(mimeType) || mimeType.startsWith('multipart/'))
      throw refusal('unsupported_media_type', 'Send the file itself as the body, with its own Content-Type.');
    const check = (size: number): void => {
      if (size > uploadBytes)
        throw refusal('limit_exceeded', `body: larger than attachments.uploadBytes (${uploadBytes}).`);
    };
    async function* limited(): AsyncIterable<Uint8Array> {
      let size = 0;
      for await (const chunk of file.bytes) {
        check((size += chunk.length));
        yield chunk;
      }
      if (!size) throw refusal('invalid_input', 'body: the file is empty.');
    }
    check(file.size ?? 0);
    const { blob, referenceId } = await this.blobs.saveStream(owner, limited(), uploadsMs);
    return {
      source: { type: 'url', value: uploadUrl(basePath, blob.id, referenceId), mimeType },
      size: blob.size,
      expiresAt: new Date(Date.now() + uploadsMs).toISOString(),
    };
  }

  async download(key: ThreadKey, messageId: string, index: number): Promise<AguiAttachment> {
    const blob = await this.blobs.catalog.findNamed(key, valueName(messageId, index));
    if (blob?.mediaType) {
      const stream = Readable.from(this.blobs.read(key, blob), { objectMode: false });
      return { mimeType: blob.mediaType, size: blob.size, stream };
    }
    const message = await this.findMessage(key, messageId);
    const value = message && allValues(message).find((each) => each.index === index);
    const isWhole = !blobValuesOf(message).some((each) => each.index === index);
    if (!value || !isWhole || (value.kind !== 'media' && value.text.length <= EXCERPT_LENGTH))
      throw refusal('attachment_not_found', 'There is no such attachment.');
    const bytes = Buffer.from(value.text, value.kind === 'media' ? 'base64' : 'utf8');
    return { mimeType: value.mimeType, size: bytes.length, stream: Readable.from(bytes, { objectMode: false }) };
  }

  /** The newest version of a message, on any branch. Only a value that is not in a blob needs this search. */
  private async findMessage(key: ThreadKey, id: string): Promise<Message | undefined> {
    const { runs } = this.repository;
    const head = await runs.find(key);
    if (!head) throw threadNotFound();
    for (let seq = head.seq; seq > 0;) {
      const newestFirst = await runs.branch(head, { seq }, MESSAGES_PER_READ);
      if (!newestFirst.length) throw threadNotFound();
      for (const run of newestFirst) {
        if (run.seq !== seq) break;
        const revised = run.output?.revisedInput ?? {};
        if (Object.hasOwn(revised, id)) return { id, role: 'user', content: revised[id] } as Message;
        const found = messagesOf(run).findLast((message) => message.id === id);
        if (found) return found;
        seq--;
      }
    }
    return undefined;
  }
}
