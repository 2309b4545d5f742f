import { parseArguments, sumOf, type Call, type Ending, type Quirk, type Usage } from '../readers/response.js';
import { resultOf, type Conversation, type Subject } from './conversation.js';
import { continues, type Recording } from './recordings.js';
import { CLOSING, FIRST_MESSAGE, SECOND_ANSWER } from './replay-provider.js';

type Check = (conversation: Conversation) => void;

const withoutSpace = (text: string) => text.replace(/\s/g, '');
const letters = (name: string) => name.toLowerCase().replace(/[^a-z]/g, '');
const answersOf = (messages: any[]): string[] =>
  messages.flatMap(({ role, content }) => (role === 'assistant' && content) || []);
const activitiesOf = (messages: any[], type: string) =>
  messages.filter(({ activityType }) => activityType === type).map(({ content }) => content);
const endingOf = (events: any[]) => events.at(-1).code ?? events.at(-1).outcome?.type ?? 'success';
const stringsIn = (value: unknown): string[] =>
  typeof value === 'string' ? [value] : Object.values(value ?? {}).flatMap(stringsIn);

function callsOf(messages: any[]) {
  return messages
    .flatMap(({ toolCalls }) => toolCalls ?? [])
    .map(({ id, function: call }) => ({
      id,
      name: call.name as string,
      args: (call.arguments && parseArguments(call.arguments)) ?? call.arguments,
      result: messages.find(({ toolCallId }) => toolCallId === id)?.content,
    }));
}

/** Runs on what the client built from the events, and then on the thread read. */
const onBothViews =
  (check: (messages: any[]) => void): Check =>
  ({ live, stored }) => {
    check(live);
    check(stored);
  };

function endsAs(ending: Ending): Check {
  return ({ events }) => {
    if (ending === 'malformed_call') expect(events.at(-1).type).toBe('RUN_ERROR');
    // The model's own refusal is a complete answer, which may also be reported as filtered.
    else if (ending === 'refusal_text') expect(['success', 'content_filtered']).toContain(endingOf(events));
    else expect(endingOf(events)).toBe(ending);
  };
}

function showsAnswer({ responses }: Recording, closing: string[]): Check {
  return onBothViews((messages) => {
    const answers = answersOf(messages);
    const shown = answers.join('');
    const partsByResponse = responses.map(({ texts }) =>
      texts.map(({ streamed, final }) => (final && shown.includes(final.trim()) ? final : streamed)),
    );
    const parts = [...partsByResponse.flat(), ...closing];
    // White space between the parts is the adapter's choice; within one it is not.
    expect(withoutSpace(shown)).toBe(withoutSpace(parts.join('')));
    for (const part of parts) expect(shown).toContain(part.trim());
    for (const own of partsByResponse.filter((_, index) => responses[index].separateMessages)) {
      const glued = own.slice(1).map((part, index) => own[index].trim() + part.trim());
      expect(glued.filter((text) => answers.some((answer) => answer.includes(text)))).toEqual([]);
    }
  });
}

function runsCalls(calls: Call[]): Check {
  return (conversation) => {
    expect(conversation.executions).toEqual(calls);
    const expected = calls.map((call) => ({ ...call, id: expect.any(String), result: resultOf(call.name) }));
    onBothViews((messages) => {
      expect(callsOf(messages).filter(({ name }) => calls.some((call) => call.name === name))).toEqual(expected);
    })(conversation);
  };
}

/** Frameworks name one tool in different ways, such as `code_execution` for `bash_code_execution`. */
const isSameTool = (a: string, b: string) => letters(a).includes(letters(b)) || letters(b).includes(letters(a));

function showsHostedCalls(hosted: Call[], complete: boolean): Check {
  return onBothViews((messages) => {
    const unmatched = callsOf(messages);
    for (const { name, args } of hosted) {
      const wanted = stringsIn(args).filter(Boolean);
      const call = unmatched.find((each) => isSameTool(each.name, name));
      expect({ hosted: name, shown: call && stringsIn(call.args) }).toEqual({
        hosted: name,
        shown: expect.arrayContaining(wanted),
      });
      expect(call).toBeDefined();
      if (complete) expect(call!.result).toBeDefined();
      unmatched.splice(unmatched.indexOf(call!), 1);
    }
    expect(unmatched.filter((call) => hosted.some(({ name }) => isSameTool(call.name, name)))).toEqual([]);
  });
}

const showsHostedCallsFirst: Check = ({ events }) => {
  const types = events.map(({ type }) => type);
  expect(types).toContain('TOOL_CALL_START');
  expect(types.lastIndexOf('TOOL_CALL_START')).toBeLessThan(types.lastIndexOf('TEXT_MESSAGE_CONTENT'));
};

/** OpenAI tags a cited URL, and the AI SDK gives the untagged one if the search listed it. */
const untagged = (url: string) => url.replace(/[?&]utm_source=openai$/, '');

function showsCitations(citations: string[]): Check {
  return onBothViews((messages) => {
    const shown = stringsIn(activitiesOf(messages, 'citations')).map(untagged);
    expect([...new Set(citations)].filter((citation) => !shown.includes(untagged(citation)))).toEqual([]);
  });
}

function showsFiles(files: string[]): Check {
  return (conversation) => {
    onBothViews((messages) => {
      expect(activitiesOf(messages, 'file').map(({ part }) => part.source.value)).toEqual(files);
    })(conversation);
    const texts = conversation.requests.flatMap(({ messages }) => messages.map(({ text }) => text));
    expect(files.filter((file) => texts.some((text) => text.includes(file)))).toEqual([]);
  };
}

function reportsUsage({ responses }: Recording, closing: Usage[]): Check {
  return ({ events }) => {
    const counts = (events.at(-1).usage ?? []).map(
      ({ provider: _provider, model: _model, totalTokens: _total, ...rest }) => rest,
    );
    const reported = sumOf(counts);
    const totals = sumOf([...responses.flatMap(({ usage }) => usage ?? []), ...closing]);
    const billed = sumOf([...responses.flatMap(({ usage, billedUsage }) => billedUsage ?? usage ?? []), ...closing]);
    expect(reported).toEqual(reported.inputTokens === billed.inputTokens ? billed : totals);
  };
}

const answersSecondTurn: Check = ({ secondEvents, clientWarnings }) => {
  expect(endingOf(secondEvents)).toBe('success');
  const deltas = secondEvents.flatMap(({ type, delta }) => (type === 'TEXT_MESSAGE_CONTENT' ? delta : []));
  expect(deltas.join('')).toBe(SECOND_ANSWER);
  expect(clientWarnings).toEqual([]);
};

/** Stricter than an answer, which may follow a refusal and a second try. */
const acceptsSecondTurn: Check = (conversation) => {
  expect(conversation.requests.flatMap(({ refusal }) => refusal ?? [])).toEqual([]);
  answersSecondTurn(conversation);
};

function remembersTurn({ responses }: Recording, calls: Call[]): Check {
  return ({ requests }) => {
    const { messages } = requests.at(-1)!;
    expect(messages[0].text).toContain(FIRST_MESSAGE);
    const replies = messages.filter((message) => message.role === 'assistant');
    const said = replies.map(({ text }) => text).join('');
    const forgotten = responses
      .flatMap(({ texts }) => texts)
      .filter((part) => !Object.values(part).some((text) => said.includes(text.trim())));
    expect(forgotten).toEqual([]);
    // A hosted call must not come back as a function call.
    const sent = replies
      .flatMap((reply) => reply.calls)
      .map((call) => ({ name: call.name, args: JSON.parse(call.arguments) }));
    expect(sent).toEqual(calls);
    const results = messages.filter(({ role }) => role === 'tool').map(({ text }) => text);
    expect(results).toEqual(calls.map(({ name }) => expect.stringContaining(resultOf(name))));
  };
}

function returnsSignatures(signatures: string[][]): Check {
  return ({ requests }) => {
    const sent = JSON.stringify(requests.at(-1)!.body);
    const lost = signatures.filter((versions) => !versions.some((version) => sent.includes(version)));
    expect(lost.map(([version]) => version.slice(0, 20))).toEqual([]);
  };
}

/** The checks that apply to a recording, by name. */
export function checksFor(recording: Recording, subject: Subject): [string, Check][] {
  const { cannotRead = [], losesArguments = [], losesSignatures = [] } = subject;
  const { responses } = recording;
  const last = responses.at(-1)!;
  const unusable: Quirk[] = ['damaged', 'built-in client tool', ...cannotRead];
  const quirk = unusable.find((each) => responses.some(({ quirks }) => quirks.has(each)));
  if (quirk) return [[`answers the second turn, though it cannot use the first (${quirk})`, answersSecondTurn]];
  // Not every framework can pause on one, so the first turn has no one right ending.
  if (last.quirks.has('hosted approval')) return [['accepts the second turn', acceptsSecondTurn]];

  const closed = continues(last);
  const ending = closed ? 'success' : last.ending;
  const complete = ending === 'success';
  const closingUsage = { inputTokens: CLOSING.usage.input, outputTokens: CLOSING.usage.output };
  const calls = responses.filter(continues).flatMap((response) => response.calls);
  const lost = losesArguments.find((each) => responses.some(({ quirks }) => quirks.has(each)));
  const hosted = responses.flatMap((response) => response.hosted).map((call) => (lost ? { ...call, args: {} } : call));
  const citations = responses.flatMap((response) => response.citations);
  const files = responses.flatMap((response) => response.files);
  const signatures = responses.flatMap((response) => response.signatures);
  const unsigned = losesSignatures.find((each) => responses.some(({ quirks }) => quirks.has(each)));
  const answerIsLast = !closed && (last.hosted.at(-1)?.precedes ?? Infinity) < last.texts.length;

  const checks: [string, Check, applies: boolean][] = [
    ['ends as recorded', endsAs(ending), true],
    ['shows the answer', showsAnswer(recording, closed ? [CLOSING.text] : []), true],
    ['runs the calls', runsCalls(calls), responses.some((response) => response.calls.length > 0)],
    [
      `shows the hosted calls${lost ? `, without their arguments (${lost})` : ''}`,
      showsHostedCalls(hosted, complete),
      hosted.length > 0,
    ],
    ['shows the hosted calls before the answer', showsHostedCallsFirst, answerIsLast],
    ['shows the citations', showsCitations(citations), citations.length > 0],
    ['shows the files', showsFiles(files), files.length > 0],
    ['reports the usage', reportsUsage(recording, closed ? [closingUsage] : []), responses.every(({ usage }) => usage)],
    ['remembers the first turn', remembersTurn(recording, calls), complete && !last.compacts],
    ['returns the signatures', returnsSignatures(signatures), complete && signatures.length > 0 && !unsigned],
    [
      `loses a signature (${unsigned})`,
      (all) => expect(() => returnsSignatures(signatures)(all)).toThrow(),
      !!unsigned,
    ],
    ['accepts the second turn', acceptsSecondTurn, true],
  ];
  return checks.filter(([, , applies]) => applies).map(([name, check]) => [name, check]);
}
