import { anthropic, gemini, openAiChat, openAiResponses } from '../provider/index.js';
import { contractExtras, type ContractExtra, type ContractFeature } from './features.js';
import type { AdapterFixture, WireFormatName } from './fixture.js';

export const formats = { 'openai-responses': openAiResponses, 'openai-chat': openAiChat, anthropic, gemini };

/** Whether the suite checks this for the fixture on a wire format. `absent`: the format itself does not have it. */
export function coverageOf(
  { unsupported = {}, extras = [], gaps = {} }: AdapterFixture,
  need: ContractFeature | ContractExtra,
  format: WireFormatName | undefined,
): 'checked' | 'unchecked' | 'absent' {
  if (format && !carries(format, need)) return 'absent';
  if (format && gaps[format]?.[need] !== undefined) return 'unchecked';
  return (isExtra(need) ? extras.includes(need) : unsupported[need] === undefined) ? 'checked' : 'unchecked';
}

function isExtra(need: string): need is ContractExtra {
  return contractExtras.some((extra) => extra === need);
}

function carries(format: WireFormatName, need: ContractFeature | ContractExtra): boolean {
  const { signatures, features = [] } = formats[format];
  if (need === 'signatures') return signatures;
  if (need === 'hostedCalls') return features.includes('search');
  return need !== 'generatedFiles' || features.includes('image');
}
