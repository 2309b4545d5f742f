import { formatsOf } from '../../support/models.js';
import { checksFor } from './checks.js';
import { startConversations, type Conversation, type Subject } from './conversation.js';
import { loadRecordings } from './recordings.js';

/** Replays every recording in a format that the framework speaks, and checks it against what the recording holds. */
export function describeRecordings(subject: Subject) {
  const formats: readonly string[] = formatsOf[subject.framework];
  const recordings = loadRecordings().filter(({ format }) => formats.includes(format));
  if (recordings.length === 0) throw new Error(`AGUI_RECORDINGS has no recording in ${formats.join(' or ')}.`);

  let conversations: Awaited<ReturnType<typeof startConversations>>;
  beforeAll(async () => {
    conversations = await startConversations(subject, recordings);
  });
  afterAll(() => conversations.close());

  for (const recording of recordings) {
    describe(recording.file, () => {
      let conversation: Conversation;
      beforeAll(async () => {
        conversation = await conversations.hold(recording);
      });
      for (const [name, check] of checksFor(recording, subject)) test(name, () => check(conversation));
    });
  }
}
