import { Gemini, LogLevel, setLogLevel } from '@google/adk';
import { StreamedCalls } from './streamed-calls.js';

setLogLevel(LogLevel.ERROR);
afterAll(() => {
  delete process.env.ADK_ENABLE_PROGRESSIVE_SSE_STREAMING;
});

/** The calls that are left of a stream with one frame for each of these. */
async function joined(progressive: boolean, calls: object[]) {
  process.env.ADK_ENABLE_PROGRESSIVE_SSE_STREAMING = String(progressive);
  const frames = calls.map((functionCall) => ({
    candidates: [{ content: { role: 'model', parts: [{ functionCall }] } }],
    usageMetadata: {},
  }));
  const body = frames.map((frame) => `data: ${JSON.stringify(frame)}\n\n`).join('');
  class Replaying extends Gemini {
    protected override getHttpOptions() {
      return { baseUrl: 'http://127.0.0.1', fetch: async () => new Response(body) };
    }
  }
  const model = new Replaying({ apiKey: 'unused', vertexai: false });
  const streamed = new StreamedCalls();
  const responses = [];
  for await (const response of model.generateContentAsync(
    { contents: [], toolsDict: {}, liveConnectConfig: {} },
    true,
  )) {
    responses.push(streamed.join(response));
  }
  const parts = responses.flatMap(({ partial, content }) => (!partial && content?.parts) || []);
  return parts.map(({ functionCall }) => [functionCall!.name, functionCall!.args]);
}

const start = { name: 'pay', willContinue: true };
const piece = (jsonPath: string, value: object) => ({ partialArgs: [{ jsonPath, ...value }], willContinue: true });

test.each([false, true])('joins the pieces of each call apart (progressive: %s)', async (progressive) => {
  const calls = [
    { name: 'balance', args: {} },
    start,
    piece('$.to', { stringValue: 'Gh' }),
    piece('$.to', { stringValue: 'ent' }),
    piece('$.lines[0].sum', { numberValue: 0 }),
    piece("$.lines[1]['is due']", { boolValue: false }),
    {},
    start,
    piece('$.to', { nullValue: 'NULL_VALUE' }),
  ];
  expect(await joined(progressive, calls)).toEqual([
    ['balance', {}],
    ['pay', { to: 'Ghent', lines: [{ sum: 0 }, { 'is due': false }] }],
    ['pay', { to: null }],
  ]);
});

test.each(['$.__proto__.admin', '$.lines[4000000000]'])('refuses the path %s', async (path) => {
  await expect(joined(false, [start, piece(path, { boolValue: true })])).rejects.toThrow('cannot be set');
});
