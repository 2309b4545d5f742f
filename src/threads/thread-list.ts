import { checkMetadataFilter } from '../protocol/thread-metadata.js';
import type { ThreadList } from '../protocol/views.js';
import { summaryOf, type StoredThread, type ThreadOwner } from '../sessions/stored.js';
import type { ListPosition, ThreadStore } from '../sessions/thread.store.js';
import type { ThreadListDto } from './thread.dto.js';
import { parseTimeCursor, timeCursor } from './time-cursor.js';

const TITLES_PER_READ = 500;
/** A search ends its page after this many titles, so that its cost does not grow with the user's threads. */
const TITLES_PER_PAGE = 2000;

/** One page of a user's threads. Titles are matched here, since the store cannot read an encrypted one. */
export async function listThreads(store: ThreadStore, owner: ThreadOwner, query: ThreadListDto): Promise<ThreadList> {
  const { agent, status, limit, cursor } = query;
  const metadata = checkMetadataFilter(query.metadata ?? {});
  const archived = query.archived === 'all' ? [false, true] : [query.archived];
  const titleWords = [...new Set(fold(query.search ?? '').match(/[^\s\p{Cc}]+/gu))];
  const hasWords = ({ title }: StoredThread): boolean => {
    const folded = titleWords.length ? fold(title) : title;
    return titleWords.every((word) => folded.includes(word));
  };

  const found: StoredThread[] = [];
  const pageUpTo = (last?: StoredThread): ThreadList => ({
    threads: found.slice(0, limit).map(summaryOf),
    nextCursor: last && timeCursor(last.updatedAt, last.head.threadPk),
  });
  let before = cursor ? positionOf(cursor) : undefined;
  for (let size = limit + 1, seen = 0; ; size = TITLES_PER_READ) {
    const read = await store.list(owner, { agent, status, metadata, archived, titleWords, limit: size, before });
    found.push(...read.filter(hasWords));
    if (found.length > limit) return pageUpTo(found[limit - 1]);
    if (read.length < size) return pageUpTo();
    const last = read.at(-1)!;
    if ((seen += size) >= TITLES_PER_PAGE) return pageUpTo(last);
    before = { updatedAt: last.updatedAt, threadPk: last.head.threadPk };
  }
}

/** In capitals and without accents. Lower case comes first, so that ẞ, ß and SS end up alike. */
function fold(text: string): string {
  return text
    .normalize('NFKD')
    .toLowerCase()
    .toUpperCase()
    .replace(/[\u0300-\u036f]/g, '')
    .normalize('NFC');
}

function positionOf(cursor: string): ListPosition {
  const [updatedAt, threadPk] = parseTimeCursor(cursor);
  return { updatedAt, threadPk };
}
