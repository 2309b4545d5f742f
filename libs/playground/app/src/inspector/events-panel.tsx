import { memo, useState, type ReactNode } from 'react';
import { summarise, type LogRow } from '../model/event-log.js';
import { formatDuration, prettyJson } from '../model/format.js';
import { CopyButton, IconButton } from '../ui/buttons.js';
import { useConversation, useView } from '../ui/conversation-context.js';
import { Disclosure } from '../ui/disclosure.js';
import { Json } from '../ui/json.js';

export function EventsPanel(): ReactNode {
  const conversation = useConversation();
  const log = useView((view) => view.log);
  const [filter, setFilter] = useState('');
  const wanted = filter.trim().toUpperCase();
  const rows = log.filter((row) => 'request' in row || row.events[0].event.type.includes(wanted));
  const asJson = (): string => prettyJson(rows.flatMap((row) => ('events' in row ? row.events : [])));

  return (
    <>
      <div className="toolbar">
        <input
          type="search"
          aria-label="Filter events"
          placeholder="Filter by type"
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
        <CopyButton label="Copy events as JSON" text={asJson} />
        <IconButton icon="trash" label="Clear events" onClick={() => conversation.clearLog()} />
      </div>
      {log.length === 0 && (
        <p className="empty">
          The events of each run that this page follows appear here, with their time since the request.
        </p>
      )}
      <div className="scroller">
        <div className="events">
          {rows.map((row) => (
            <Row key={row.key} row={row} />
          ))}
        </div>
      </div>
    </>
  );
}

const Row = memo(function Row({ row }: { row: LogRow }): ReactNode {
  if ('request' in row) {
    return (
      <Disclosure className="event request" summary={<span className="preview">{row.request}</span>}>
        {() => <Json value={row.body} />}
      </Disclosure>
    );
  }
  const { events } = row;
  const [{ at, event }] = events;
  const family = event.type === 'RUN_ERROR' || event.type === 'SUBAGENT_ERROR' ? 'ERROR' : event.type.split('_')[0];
  const summary = (
    <>
      <time>{formatDuration(at)}</time>
      <span className="type" data-family={family}>
        {event.type}
      </span>
      {events.length > 1 && <span className="count">×{events.length}</span>}
      <span className="preview">{summarise(events).slice(0, 120)}</span>
    </>
  );
  return (
    <Disclosure className="event" summary={summary}>
      {() => (
        <Json
          value={events.length === 1 ? event : events.map((timed) => ({ ms: Math.round(timed.at), ...timed.event }))}
        />
      )}
    </Disclosure>
  );
});
