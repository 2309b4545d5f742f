import type { TlsOptions } from 'node:tls';
import type { CanActivate, Type } from '@nestjs/common';
import {
  IsArray,
  IsBoolean,
  IsIn,
  IsInt,
  IsObject,
  IsOptional,
  IsString,
  Matches,
  Max,
  Min,
  ValidateBy,
  ValidateNested,
} from 'class-validator';
import type { DataSource } from 'typeorm';
import type { AguiBlobStore } from '../interfaces/blob-store.js';
import type { AguiInterceptor } from '../interfaces/interceptor.js';
import type { AguiSummariser } from '../interfaces/run.js';
import type { AguiTitleWriter } from '../interfaces/titles.js';
import type { AguiAuthoriser, AguiUserLike } from '../interfaces/user.js';
import { EncryptionOptions } from './encryption-options.js';

export const WHEN_BUSY = ['reject', 'enqueue', 'supersede'] as const;
export const ON_DISCONNECT = ['cancel', 'continue'] as const;
export type WhenBusy = (typeof WHEN_BUSY)[number];
export type OnDisconnect = (typeof ON_DISCONNECT)[number];

const MB = 2 ** 20;
const MINUTE = 60_000;
const CENTURY_MS = 100 * 365 * 24 * 60 * MINUTE;
/** Node's timers fire at once above this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

function all(...decorators: PropertyDecorator[]): PropertyDecorator {
  return (target, key) => decorators.forEach((decorate) => decorate(target, key));
}

export function satisfies(description: string, validate: (value: unknown) => boolean, each = false): PropertyDecorator {
  const defaultMessage = (): string => `$property must ${each ? 'hold only' : 'be'} ${description}`;
  return ValidateBy({ name: description, validator: { validate, defaultMessage } }, { each });
}

export const Count = (min = 1, max = Number.MAX_SAFE_INTEGER): PropertyDecorator => all(IsInt(), Min(min), Max(max));
const Names = (): PropertyDecorator => all(IsOptional(), IsArray(), IsString({ each: true }));
const Group = (): PropertyDecorator => all(IsObject(), ValidateNested());
const isFunction = (value: unknown): boolean => typeof value === 'function';
// A class passes as it is, since its method may be a field of the instance.
const hasMethod =
  (...names: string[]) =>
  (value: unknown) =>
    isFunction(value) || names.some((name) => isFunction((Object(value) as Record<string, unknown>)[name]));

export class FeatureOptions {
  @IsBoolean() enabled: boolean = false;
  /** Without it, every agent. */
  @Names() agents?: string[];
}

/** What the model is given of a thread. Without a budget, that is all that it takes. */
export class HistoryOptions {
  @IsOptional() @Count() maxTurns?: number;
  /** Estimated, at four bytes to a token. */
  @IsOptional() @Count() maxTokens?: number;
  /** Keeps a summary of what is cut: a function, or the name of an agent. */
  @IsOptional()
  @satisfies("a function or an agent's name", (value) => isFunction(value) || typeof value === 'string')
  summarise?: AguiSummariser | string;
  /** How long one call of the summariser may take. */
  @Count(1, LONGEST_TIMER_MS) summaryMs: number = 2 * MINUTE;
}

export class DatabaseOptions {
  @IsOptional()
  @Matches(/^postgres(ql)?:\/\//, { message: '$property must start with postgres://' })
  url?: string;
  /** The app's own connection, in place of `url`. */
  @IsOptional()
  @satisfies('a TypeORM DataSource for postgres', (value) => (value as DataSource).options?.type === 'postgres')
  dataSource?: DataSource;
  /** The directory of the embedded database, in place of `url`. */
  @IsOptional() @IsString() embedded?: string;
  @IsOptional() @Matches(/^[\w-]{1,63}$/) schema?: string;
  /** Runs the migrations at boot. On by default only for the embedded database. */
  @IsOptional() @IsBoolean() migrate?: boolean;
  @Count() poolSize: number = 10;
  @IsOptional() ssl?: boolean | TlsOptions;
  /** Behind a transaction-mode pooler: does not even try LISTEN and named statements. */
  @IsBoolean() pooler: boolean = false;
}

export class LimitOptions {
  @Count(1, 256 * MB) bodyBytes: number = 48 * MB;
  @Count(4, 500) jsonDepth: number = 128;
  @Count() jsonValues: number = 1_000_000;
  @Count(36, 256) idLength: number = 256;
  @Count(2, 32 * MB) stateBytes: number = 4 * MB;
  @Count(1, LONGEST_TIMER_MS) runMs: number = 30 * MINUTE;
  /** Per user and replica, waiting ones included. */
  @Count() activeRuns: number = 100;
  /** Per connection. A reader that falls further behind is dropped. */
  @Count() unreadBytes: number = 16 * MB;
  /** Per run: events that the database has not taken yet. */
  @Count(1, 256 * MB) unwrittenBytes: number = 64 * MB;
  /** Per run: its events, other than those of the state. */
  @Count(1, 256 * MB) outputBytes: number = 64 * MB;
  /** Per run: all its events. */
  @Count() journalBytes: number = 1024 * MB;
  /** Per replica: large bodies, loads, replays and unsent events. Without it, a sixth of Node's heap. */
  @IsOptional() @Count() inFlightBytes?: number;
  /** Per replica: recent threads kept in memory, to spare the next turn a read. */
  @Count() cacheBytes: number = 64 * MB;
}

export class AttachmentOptions {
  /** Where the bytes of attachments and large values go. Without it, the database. */
  @IsOptional()
  @satisfies('an object with put, get and delete methods', (value) =>
    ['put', 'get', 'delete'].every((name) => !isFunction(value) && hasMethod(name)(value)),
  )
  store?: AguiBlobStore;
  @Count(1, 192 * MB) uploadBytes: number = 32 * MB;
  /** Per run: how much of a thread's attachments (as base64) and large values the agent is given. */
  @Count() historyBytes: number = 48 * MB;
  /** A larger tool result is streamed as an excerpt with a link. */
  @Count(MB, 8 * MB) resultBytes: number = 2 * MB;
}

export class RetentionOptions {
  @Count(1, CENTURY_MS) eventsMs: number = 24 * 60 * MINUTE;
  /** Deletes threads that have had no run for this long. Without it they are kept until deleted. */
  @IsOptional() @Count(1, CENTURY_MS) threadsMs?: number;
  /** Deletes the record of an approval this long after it was closed. Without it, records are kept. */
  @IsOptional() @Count(1, CENTURY_MS) approvalsMs?: number;
  /** Deletes an upload that no message has used in this time. */
  @Count(1, CENTURY_MS) uploadsMs: number = 24 * 60 * MINUTE;
}

export class ShutdownOptions {
  @Count(0, LONGEST_TIMER_MS) graceMs: number = 20_000;
}

export class TimingOptions {
  /** How long a run survives without its replica or the database. */
  @Count(1000, 60 * MINUTE) leaseMs: number = 15_000;
  @Count(10, LONGEST_TIMER_MS) heartbeatMs: number = 15_000;
  /** How long a delta may wait to share a write while the process is busy. */
  @Count(0, 1000) deltaWaitMs: number = 40;
}

/** The options after validation, with their defaults. */
export class AguiSettings {
  @IsOptional()
  @satisfies('a class or object with an authorise method', hasMethod('authorise'))
  authoriser?: Type<AguiAuthoriser> | AguiAuthoriser;
  /** Reads the user that the app's own guards put on the request. */
  @IsOptional()
  @satisfies('a function', isFunction)
  // oxlint-disable-next-line typescript/no-explicit-any -- the app knows its platform's request type
  user?: (request: any) => AguiUserLike | Promise<AguiUserLike>;
  /** Outermost first. */
  @IsArray()
  @satisfies(
    'classes or objects with an intercept or beforeModelCall method',
    hasMethod('intercept', 'beforeModelCall'),
    true,
  )
  interceptors: (Type<AguiInterceptor> | AguiInterceptor)[] = [];
  @Names() agents?: string[];
  @Group() state: FeatureOptions = new FeatureOptions();
  @Group() clientContext: FeatureOptions = new FeatureOptions();
  @Group() clientTools: FeatureOptions = new FeatureOptions();
  @Group() history: HistoryOptions = new HistoryOptions();
  /** Writes a thread's title after its first answer. */
  @IsOptional() @satisfies('a function', isFunction) titles?: AguiTitleWriter;
  @Group() database: DatabaseOptions = new DatabaseOptions();
  @Group() encryption: EncryptionOptions = new EncryptionOptions();
  @IsIn(ON_DISCONNECT) onDisconnect: OnDisconnect = 'cancel';
  @IsIn(WHEN_BUSY) whenBusy: WhenBusy = 'reject';
  /** Lets RAW events and `rawEvent` fields through. They can hold prompts. */
  @IsBoolean() rawEvents: boolean = false;
  /** Accepts a provider's file ids as attachments. The module cannot tell whose file an id names. */
  @IsBoolean() fileHandles: boolean = false;
  @Group() attachments: AttachmentOptions = new AttachmentOptions();
  @Group() limits: LimitOptions = new LimitOptions();
  @Group() retention: RetentionOptions = new RetentionOptions();
  @Group() shutdown: ShutdownOptions = new ShutdownOptions();
  @Group() timing: TimingOptions = new TimingOptions();
}

/** The options that shape routes or providers. With `forRootAsync` they sit beside `useFactory`. */
export class RouteOptions {
  @Matches(/^[\w./~-]*$/) prefix: string = 'agui';
  @IsOptional() @IsString() defaultAgent?: string;
  @IsArray()
  @satisfies('guards', hasMethod('canActivate'), true)
  guards: (Type<CanActivate> | CanActivate)[] = [];
  @IsArray() @satisfies('decorators', isFunction, true) controllerDecorators: ClassDecorator[] = [];
  /** A store of the app's own. It replaces `database`, unless it extends `PostgresRepository`. */
  @IsOptional() @satisfies('a class', isFunction) repository?: Type;
}

type Groups =
  | 'history'
  | 'state'
  | 'clientContext'
  | 'clientTools'
  | 'database'
  | 'encryption'
  | 'attachments'
  | 'limits'
  | 'retention'
  | 'shutdown'
  | 'timing';

/** What `useFactory` returns. */
export type AguiOptions = Partial<Omit<AguiSettings, Groups>> & { [Name in Groups]?: Partial<AguiSettings[Name]> };
