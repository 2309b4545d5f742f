import jsonPatch from 'fast-json-patch';
import { isRecord, jsonCopy } from './json.js';

export interface RedactionOptions {
  /** Strings match literally. */
  patterns: (RegExp | string)[];
  replacement?: string;
  /** How much text a pattern needs to see before it matches. Streamed text is held back by this much. */
  maxLength?: number;
}

export interface TextRedaction {
  /** Returns the text that is safe to send now. */
  push(delta: string): string;
  end(): string;
}

/** Fields of events and messages that hold free-form values, and those that hold more such fields. */
const FREE_FORM = new Set([
  'snapshot',
  'value',
  'result',
  'metadata',
  'rawEvent',
  'event',
  'message',
  'description',
  'stepName',
  'error',
  'text',
  'arguments',
]);
const STRUCTURED = new Set(['messages', 'toolCalls', 'function', 'outcome', 'interrupts', 'delta', 'patch', 'content']);
const POINTERS = new Set(['path', 'from']);

type Range = [start: number, end: number];

export class Redactor {
  private readonly patterns: RegExp[];
  private readonly replacement: string;
  private readonly window: number;

  constructor({ patterns, replacement = '[redacted]', maxLength = 64 }: RedactionOptions) {
    this.patterns = patterns.map((pattern) =>
      typeof pattern === 'string'
        ? new RegExp(
            pattern.replace(/[^\w]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
            'g',
          )
        : new RegExp(pattern.source, `${pattern.flags.replace(/[gy]/g, '')}g`),
    );
    this.replacement = replacement;
    this.window = Math.max(maxLength, ...patterns.map((pattern) => (typeof pattern === 'string' ? pattern.length : 0)));
  }

  /** An event or a message with its content redacted, and its ids, names and streamed delta as they were. */
  fields(holder: unknown): unknown {
    if (Array.isArray(holder)) return holder.map((entry) => this.fields(entry));
    if (!isRecord(holder)) return holder;
    const redacted = { ...holder };
    for (const [key, value] of Object.entries(holder)) {
      if (value === undefined) continue;
      if (FREE_FORM.has(key) || (key === 'content' && !Array.isArray(value)))
        redacted[key] = this.value(jsonCopy(value));
      // A schema's numbers are bounds, and answers are checked against what is stored.
      else if (key === 'responseSchema') redacted[key] = this.value(value, false);
      else if (STRUCTURED.has(key)) redacted[key] = this.fields(value);
      else if (POINTERS.has(key) && typeof value === 'string') redacted[key] = this.pointer(value);
    }
    return redacted;
  }

  /** Any JSON value, keys and numbers included. */
  value(value: unknown, numbers = true): unknown {
    if (typeof value === 'string') return this.document(value);
    if (typeof value === 'number') return numbers && this.ranges(String(value), 0).length ? this.replacement : value;
    if (Array.isArray(value)) return value.map((entry) => this.value(entry, numbers));
    if (!isRecord(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, entry]) => [this.text(key), this.value(entry, numbers)]),
    );
  }

  stream(): TextRedaction {
    let buffer = '';
    // Text before this was sent. Some of it stays, for patterns that look behind.
    let from = 0;
    const take = (until: number): string => {
      const ranges = this.ranges(buffer, from);
      const cut = ranges.find(([start, end]) => start < until && end > until)?.[0] ?? until;
      if (cut <= from) return '';
      const text = this.replace(
        buffer,
        from,
        cut,
        ranges.filter(([, end]) => end <= cut),
      );
      from = Math.min(cut, this.window);
      buffer = buffer.slice(cut - from);
      return text;
    };
    return {
      push: (delta) => take((buffer += delta).length - this.window),
      end: () => take(buffer.length),
    };
  }

  /** For a call's arguments, where JSON's escapes could hide a match from a scan of the fragments. */
  whole(): TextRedaction {
    let buffer = '';
    return {
      push: (delta) => {
        buffer += delta;
        return '';
      },
      end: () => this.document(buffer),
    };
  }

  /** Text that may be JSON, which stays JSON. */
  private document(text: string): string {
    let parsed: unknown;
    try {
      parsed = /^\s*[[{]/.test(text) ? JSON.parse(text) : undefined;
    } catch {
      return this.text(text);
    }
    if (parsed === undefined) return this.text(text);
    const redacted = JSON.stringify(this.value(parsed));
    // A pattern can also span a key and its value, or a number too long to survive parsing.
    return this.text(redacted === JSON.stringify(parsed) ? text : redacted);
  }

  private pointer(pointer: string): string {
    const { escapePathComponent, unescapePathComponent } = jsonPatch;
    return pointer.replace(/[^/]+/g, (key) => escapePathComponent(this.text(unescapePathComponent(key))));
  }

  private text(text: string): string {
    return this.replace(text, 0, text.length, this.ranges(text, 0));
  }

  private replace(text: string, from: number, until: number, ranges: Range[]): string {
    let result = '';
    for (const [start, end] of ranges) {
      result += text.slice(from, start) + this.replacement;
      from = end;
    }
    return result + text.slice(from, until);
  }

  /** Where the patterns match, in order, with overlaps merged. */
  private ranges(text: string, from: number): Range[] {
    const found: Range[] = [];
    for (const pattern of this.patterns) {
      pattern.lastIndex = from;
      for (const match of text.matchAll(pattern))
        if (match[0]) found.push([match.index, match.index + match[0].length]);
    }
    const merged: Range[] = [];
    for (const range of found.sort((a, b) => a[0] - b[0])) {
      const last = merged.at(-1);
      if (last && range[0] < last[1]) last[1] = Math.max(last[1], range[1]);
      else merged.push(range);
    }
    return merged;
  }
}
