import { Injectable } from '@nestjs/common';
import { AppHandlers } from '../jobs/app-handlers.js';
import { RUN_ENDED_METADATA, type AguiRunEnded } from './run-ended.decorator.js';

/** The app's `@OnAguiRunEnded` methods. */
@Injectable()
export class EndingHandlers extends AppHandlers<AguiRunEnded> {
  protected readonly metadataKey = RUN_ENDED_METADATA;
}
