import type { ReactNode } from 'react';

const CIRCLE = 'M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z';
const PANEL = 'M3.5 2.5h9A1.5 1.5 0 0 1 14 4v8a1.5 1.5 0 0 1-1.5 1.5h-9A1.5 1.5 0 0 1 2 12V4a1.5 1.5 0 0 1 1.5-1.5z';

const PATHS = {
  activity: 'M1.5 8h3l2-5 3 10 2-5h3',
  alert: `${CIRCLE}M8 5v3.5M8 11v.01`,
  archive: 'M2 3h12v3H2zM3 6v7h10V6M6.5 9h3',
  attach: 'M13 7.5 8 12.5a3.2 3.2 0 0 1-4.5-4.5l5.2-5.2a2.1 2.1 0 0 1 3 3L6.5 11a1 1 0 0 1-1.5-1.5L9.5 5',
  back: 'M10 4 6 8l4 4',
  ban: `${CIRCLE}M3.6 3.6l8.8 8.8`,
  bolt: 'M9 1.5 3 9h4.5L7 14.5 13 7H8.5z',
  branch: 'M4 2v6a3 3 0 0 0 3 3h6M10.5 8.5 13 11l-2.5 2.5',
  check: 'M3 8.5 6.5 12 13 4.5',
  chevron: 'M6 4l4 4-4 4',
  clock: `${CIRCLE}M8 4.75V8l2.25 1.5`,
  close: 'M4 4l8 8M12 4l-8 8',
  copy: 'M6 6h7.5v7.5H6zM10 3.5v-1H2.5V10h1',
  down: 'M8 3v10M4 9l4 4 4-4',
  edit: 'M2.5 13.5l.7-3.2 7.8-7.8 2.5 2.5-7.8 7.8zM9.5 4 12 6.5',
  file: 'M9 1.75H3.5v12.5h9V5.25zM9 1.75v3.5h3.5',
  inbox: 'M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 2h3l1-2H14',
  inspector: `${PANEL}M10 2.5v11`,
  logo: 'M2.5 3h11v8H8l-3 2.75V11H2.5zM5.5 5.5 7 7 5.5 8.5M8.75 8.5h2',
  moon: 'M13.5 9.5a5.8 5.8 0 0 1-7-7 5.8 5.8 0 1 0 7 7z',
  pause: `${CIRCLE}M6.5 6v4M9.5 6v4`,
  plus: 'M8 3v10M3 8h10',
  question: `${CIRCLE}M6.2 6.3A1.8 1.8 0 1 1 8 8.3V9M8 11.3v.01`,
  retry: 'M13.3 9.5A5.5 5.5 0 1 1 12.5 4.8L13.5 6M13.5 2.5V6H10',
  send: 'M8 13V3M4 7l4-4 4 4',
  shield: 'M8 1.75 13.25 3.5V8c0 3-2.2 5.2-5.25 6.25C5 13.2 2.75 11 2.75 8V3.5zM6 8l1.5 1.5L10.2 6.5',
  sidebar: `${PANEL}M6 2.5v11`,
  signOut: 'M6 2.5H3v11h3M7 8h7M11.5 5.5 14 8l-2.5 2.5',
  spark: 'M8 2c.5 3.5 2.5 5.5 6 6-3.5.5-5.5 2.5-6 6-.5-3.5-2.5-5.5-6-6 3.5-.5 5.5-2.5 6-6z',
  spinner: 'M8 2a6 6 0 1 1-6 6',
  stop: 'M4.5 4.5h7v7h-7z',
  sun: 'M8 5.3a2.7 2.7 0 1 0 0 5.4 2.7 2.7 0 0 0 0-5.4zM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7',
  tool: 'M6 2.5c-3 0-.5 5.5-3.5 5.5 3 0 .5 5.5 3.5 5.5M10 2.5c3 0 .5 5.5 3.5 5.5-3 0-.5 5.5-3.5 5.5',
  trash: 'M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): ReactNode {
  return (
    <svg className={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden>
      <path d={PATHS[name]} />
    </svg>
  );
}
