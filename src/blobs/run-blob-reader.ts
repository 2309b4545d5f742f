import type { Message } from '@ag-ui/core';
import type { AguiSettings } from '../config/options.js';
import { partsOf } from '../protocol/attachments.js';
import { refusal } from '../protocol/errors.js';
import { deepFreeze } from '../protocol/json.js';
import { largeLength, withPart, withValue } from '../protocol/message-values.js';
import type { BlobValue, Reserve, StoredRun, ThreadOwner } from '../sessions/stored.js';
import type { BlobsService, Encoding } from './blobs.service.js';
import { isPacked, packedValues, unpack, type PackedValue } from './packed-text.js';
import type { SentValue } from './sent-messages.js';
import {
  blobValuesOf,
  encodingAt,
  hasBlobs,
  newestWithin,
  totalLength,
  unstored,
  type ChosenValue,
} from './stored-messages.js';

const LEFT_OUT = '[An earlier attachment or long text is left out here, because the thread holds too many.]';
/** Checkpoints repeat a message a few times. */
const COPIES_IN_RECORDS = 3;

interface Segment {
  run: StoredRun;
  messages: Message[];
}

interface Plan {
  newMessages: Message[];
  syntheticResults: Message[];
  branch: Segment[];
}

function refersToBlobs({ run, messages }: Segment): boolean {
  return isPacked(run.native) || messages.some(hasBlobs);
}

/** Native items mostly repeat the messages. */
function referredLength({ run, messages }: Segment): number {
  const inNative = isPacked(run.native) ? packedValues(run.native) : [];
  return Math.max(totalLength(messages.flatMap(blobValuesOf)), totalLength(inNative));
}

/** Reads what one run's agent is given from blobs, within `attachments.historyBytes`. */
export class RunBlobReader {
  /** The references of the uploads that the run's input has taken up. */
  readonly uploads: string[] = [];
  private loaded?: Map<string, string>;
  /** In characters. */
  private room: number;

  constructor(
    private readonly blobs: BlobsService,
    private readonly owner: ThreadOwner,
    private readonly settings: Pick<AguiSettings, 'attachments' | 'limits'>,
  ) {
    this.room = settings.attachments.historyBytes;
  }

  /** The value, if this run has read it. */
  textOf(blob: string, encoding: Encoding): string | undefined {
    return this.loaded?.get(`${encoding} ${blob}`);
  }

  /** The blob that this run has read the value from. */
  blobOf(text: string, encoding: Encoding): string | undefined {
    for (const [key, value] of this.loaded ?? [])
      if (key.startsWith(encoding) && value === text) return key.split(' ')[1];
    return undefined;
  }

  /** The plan as its agent gets it. Returns a promise only if it refers to blobs. */
  resolve<T extends Plan>(plan: T, reserve: Reserve): Promise<T> | T {
    const { newMessages, syntheticResults, branch } = plan;
    if (newMessages.some(hasBlobs) || syntheticResults.some(hasBlobs) || branch.some(refersToBlobs))
      return this.resolvePlan(plan, reserve);
    this.room -= largeLength(newMessages);
    return plan;
  }

  private async resolvePlan<T extends Plan>(plan: T, reserve: Reserve): Promise<T> {
    await reserve(
      Math.min(
        this.room,
        plan.branch.reduce((sum, segment) => sum + referredLength(segment), 0),
      ),
    );
    const newMessages = await this.resolveInput(plan.newMessages, reserve);
    const syntheticResults = await this.resolveInput(plan.syntheticResults, reserve);
    const branch = await this.resolveBranch(plan.branch, [...syntheticResults, ...newMessages]);
    return { ...plan, newMessages, syntheticResults, branch };
  }

  /** The run's new messages, with all that their links and uploads stand for. */
  private async resolveInput(messages: Message[], reserve: Reserve): Promise<Message[]> {
    const { limits, attachments } = this.settings;
    const limit = Math.max(limits.bodyBytes, base64Length(attachments.uploadBytes));
    const resolved: Message[] = [];
    let total = 0;
    for (const message of messages) {
      const values = hasBlobs(message) ? await this.measured(blobValuesOf(message)) : [];
      // Clients keep resending a message that was refused, so only the last one can refuse the request.
      if (!values && message.role === 'user' && message !== messages.at(-1)) continue;
      if (!values) throw refusal('unsupported_attachment', 'messages: an upload has expired, or does not exist.');
      const length = totalLength(values);
      total += length;
      if (total > limit)
        throw refusal(
          'limit_exceeded',
          `messages: as base64, the uploads and links are larger than ${limit} bytes together.`,
        );
      await reserve(length);
      for (const value of values) {
        await this.load(value.blob, encodingAt(message, value.index));
        if (value.upload) this.uploads.push(value.upload);
      }
      resolved.push(this.filled(message, () => true));
    }
    return resolved;
  }

  /**
   * The branch with its values inline, newest first and for as long as they fit beside the run's `input`. A line stands
   * in for each of the others, and a run's messages stand in for native items that do not fit.
   */
  private async resolveBranch<T extends Segment>(branch: T[], input: Message[]): Promise<T[]> {
    this.room -= largeLength(input);
    // A run that adds no user message answers the last one, which the agent must get whatever its size.
    const asked = input.some(isUser) ? undefined : branch.flatMap(({ messages }) => messages).findLast(isUser);
    const given = new Set<BlobValue>();
    await this.take(newestWithin(asked ? [asked] : [], Infinity), given);
    const resolved = [...branch];
    for (let at = branch.length - 1; at >= 0; at--) {
      if (!refersToBlobs(branch[at])) continue;
      const { run, messages } = branch[at];
      const others = messages.filter((message) => message !== asked);
      await this.take(newestWithin(others, this.room), given);
      const counted = messages.flatMap(blobValuesOf).filter((value) => given.has(value));
      const native = isPacked(run.native) ? await this.resolveNative(run.native, counted) : run.native;
      const fill = <Part extends { messages: Message[] }>(part: Part): Part => ({
        ...part,
        messages: part.messages.map((message) => this.filled(message, (value) => given.has(value))),
      });
      const filledRun = { ...run, native, input: fill(run.input), output: run.output && fill(run.output) };
      resolved[at] = deepFreeze({ ...fill(branch[at]), run: filledRun });
    }
    return resolved;
  }

  /** An adapter's records. What they repeat of the thread's messages is left out where `resolveBranch` left it out. */
  async resolveRecords(threadPk: string, records: [string, string][]): Promise<[string, string][]> {
    const ids = records.flatMap(([, text]) => (isPacked(text) ? packedValues(text).map(({ blob }) => blob) : []));
    const inMessages = new Set(ids.length ? await this.blobs.catalog.named(threadPk, ids) : []);
    let copies = COPIES_IN_RECORDS * this.settings.attachments.historyBytes;
    const read = ({ blob, encoding, length }: PackedValue): Promise<string> | undefined => {
      if (!inMessages.has(blob)) return this.load(blob, encoding);
      const isNew = this.textOf(blob, encoding) === undefined;
      if (length > (isNew ? this.room : copies)) return undefined;
      if (isNew) this.room -= length;
      copies -= length;
      return this.load(blob, encoding);
    };
    const resolved: [string, string][] = [];
    for (const [key, text] of records) resolved.push([key, isPacked(text) ? await unpack(text, read, LEFT_OUT) : text]);
    return resolved;
  }

  private async take(chosen: ChosenValue[], given: Set<BlobValue>): Promise<void> {
    for (const { value, encoding } of chosen) {
      await this.load(value.blob, encoding);
      this.room -= value.length;
      given.add(value);
    }
  }

  /** Native items mostly repeat the run's messages, whose values are counted already. */
  private async resolveNative(packed: string, counted: BlobValue[]): Promise<string | undefined> {
    const blobs = new Set(counted.map(({ blob }) => blob));
    const length = totalLength(packedValues(packed).filter(({ blob }) => !blobs.has(blob)));
    if (length > Math.max(0, this.room)) return undefined;
    this.room -= length;
    return unpack(packed, ({ blob, encoding }) => this.load(blob, encoding), LEFT_OUT);
  }

  /** The values with the lengths of their uploads. Undefined if an upload is not the owner's, or is gone. */
  private async measured(values: readonly SentValue[]): Promise<SentValue[] | undefined> {
    const measured: SentValue[] = [];
    for (const value of values) {
      const found = value.upload ? await this.blobs.catalog.find(this.owner, value.blob) : undefined;
      if (value.upload && !found) return undefined;
      measured.push(found ? { ...value, length: base64Length(found.size) } : value);
    }
    return measured;
  }

  private filled(stored: Message, isGiven: (value: BlobValue) => boolean): Message {
    return unstored(stored, (message, value) => {
      const { index, blob } = value;
      const encoding = encodingAt(stored, index);
      if (isGiven(value)) return withValue(message, index, this.textOf(blob, encoding)!);
      // Text is stored as a marked excerpt, which can stay.
      if (encoding === 'utf8') return message;
      const text = `[Attached ${partsOf(message)[index].type}, left out: the thread holds too many large attachments]`;
      return withPart(message, index, { type: 'text', text });
    });
  }

  private async load(blob: string, encoding: Encoding): Promise<string> {
    const text = this.textOf(blob, encoding) ?? (await this.blobs.load(this.owner, blob, encoding));
    (this.loaded ??= new Map()).set(`${encoding} ${blob}`, text);
    return text;
  }
}

function base64Length(bytes: number): number {
  return 4 * Math.ceil(bytes / 3);
}

function isUser({ role }: Message): boolean {
  return role === 'user';
}
