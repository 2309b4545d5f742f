import { once } from 'node:events';
import { pipeline } from 'node:stream/promises';
import { Get, HttpCode, Injectable, Logger, Param, Put, Res } from '@nestjs/common';
import { AguiService } from '../api/agui.service.js';
import { Caller } from '../auth/agui.guard.js';
import { bareType } from '../blobs/run-blob-writer.js';
import type { StreamReader } from '../interfaces/stream-reader.js';
import type { AguiCaller } from '../interfaces/user.js';
import type { Upload } from '../protocol/views.js';
import { stackOf } from '../runs/command/run-log.js';
import { takeOver, type PlatformResponse } from './event-stream.js';
import { FileBody, type ReadFile } from './file-body.js';
import { AguiReply, Reader } from './reply.interceptor.js';

@Injectable()
export class AttachmentsController {
  private readonly logger = new Logger('AguiHttp');

  constructor(private readonly agui: AguiService) {}

  /** PUT, which a page on another site cannot send with the user's cookies unasked, whatever the content type. */
  @Put('uploads')
  @HttpCode(201)
  @AguiReply()
  upload(@Caller() caller: AguiCaller, @FileBody() read: ReadFile, @Reader() reader: StreamReader): Promise<Upload> {
    return read((file) => this.agui.upload(caller, file, reader));
  }

  @Get('threads/:threadId/attachments/:messageId/:index')
  async attachment(
    @Caller() caller: AguiCaller,
    @Param('threadId') threadId: string,
    @Param('messageId') messageId: string,
    @Param('index') index: string,
    @Res() response: PlatformResponse,
  ): Promise<void> {
    const { mimeType, size, stream } = await this.agui.attachment(caller, threadId, messageId, Number(index));
    // Before the headers, so that a store which cannot be reached gives an error status.
    await once(stream, 'readable');
    // A user's file must never run as a page of this origin.
    const download = takeOver(response, {
      'content-type': bareType(mimeType),
      'content-length': size,
      'content-disposition': 'attachment',
      'content-security-policy': 'sandbox',
      'x-content-type-options': 'nosniff',
      'cache-control': 'no-store',
    });
    // Not awaited, so that a timeout of the app's does not cut a long download.
    pipeline(stream, download).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ERR_STREAM_PREMATURE_CLOSE') this.logger.error('A download failed', stackOf(error));
    });
  }
}
