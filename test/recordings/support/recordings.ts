import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { FormatName } from '../../support/models.js';
import { anthropic } from '../readers/anthropic.js';
import { gemini } from '../readers/gemini.js';
import { openAiChat } from '../readers/openai-chat.js';
import { openAiResponses } from '../readers/openai-responses.js';
import { RecordedResponse, type Reader } from '../readers/response.js';

export interface Recording {
  /** Its path in the folder. */
  file: string;
  format: FormatName;
  /** The responses of its first turn. */
  responses: RecordedResponse[];
}

const folders: Record<string, [FormatName, Reader]> = {
  anthropic: ['anthropic', anthropic],
  google: ['gemini', gemini],
  'openai-chat': ['openai-chat', openAiChat],
  'openai-responses': ['openai-responses', openAiResponses],
};

const layout = `The folder has a subfolder for each wire format (${Object.keys(folders).join(', ')}), with *.chunks.txt files in it.`;

/** Whether the framework is to call the model again after this response. */
export const continues = ({ ending, calls }: RecordedResponse) =>
  ending === 'paused' || (ending === 'success' && calls.length > 0);

export function loadRecordings(): Recording[] {
  const root = process.env.AGUI_RECORDINGS;
  if (!root) throw new Error(`Set AGUI_RECORDINGS to a folder of recorded provider streams. ${layout}`);
  const files = readdirSync(root, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.chunks.txt'));
  if (files.length === 0) throw new Error(`${root} has no recordings. ${layout}`);
  return files.sort().map((file) => read(file, readFileSync(join(root, file), 'utf8')));
}

function parseLine(line: string) {
  try {
    return JSON.parse(line);
  } catch {
    return { damagedLine: line };
  }
}

function read(file: string, text: string): Recording {
  if (!(dirname(file) in folders)) throw new Error(`The wire format of ${file} is unknown. ${layout}`);
  const [format, reader] = folders[dirname(file)];
  const lines = text.split('\n').map((line) => line.trim());
  const responses: RecordedResponse[] = [];
  for (const event of lines.filter((line) => line && line !== '[DONE]').map(parseLine)) {
    const current = responses.at(-1)?.events;
    if (current && !reader.starts(event, current)) current.push(event);
    else responses.push(new RecordedResponse([event]));
  }
  for (const response of responses) {
    reader.read(response);
    if (response.events.some(({ damagedLine }) => damagedLine)) response.quirks.add('damaged');
  }
  const last = responses.findIndex((response) => !continues(response));
  return { file, format, responses: last < 0 ? responses : responses.slice(0, last + 1) };
}
