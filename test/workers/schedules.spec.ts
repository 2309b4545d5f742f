import { AguiAgent, type AguiRun } from 'nestjs-agui';
import { Database } from 'nestjs-agui/store';
import { postgresUrl } from '../support/database.js';
import { until } from '../support/sse.js';
import { outline, startWorkers, type WorkersApp } from './support.js';

const ran: string[] = [];

@AguiAgent({ name: 'report' })
class Report {
  run({ user, text }: AguiRun) {
    ran.push(`${user.id}: ${text}`);
    return 'Done.';
  }
}

const setup = { providers: [Report], workers: { maxSchedules: 20 } };
let app: WorkersApp;
beforeAll(async () => (app = await startWorkers(setup)));
afterAll(() => app.close());

const as = (id: string) => ({ user: { id } });
const YEARLY = { cron: '0 7 1 7 *' };
const ranFor = (id: string) => ran.filter((each) => each.startsWith(`${id}:`));

/** Lets time pass for the user's schedules: their next occurrence was so long ago. */
function makeDue(userId: string, ago = '1 second') {
  const { sql } = app.nest.get(Database);
  const due = `date_trunc('second', now() - $2::interval)`;
  return sql.query(
    `UPDATE ${sql.prefix}agui_schedules SET next_at = ${due} WHERE user_id = $1 AND next_at IS NOT NULL`,
    [userId, ago],
  );
}

it('keeps to the local time of its zone, however that is typed', async () => {
  const caller = as('zones');
  const summer = await app.workers.schedule(caller, 'report', 'a', {
    cron: ' 0  7 1 JUL * ',
    timeZone: 'europe/lisbon ',
  });
  const winter = await app.workers.schedule(caller, 'report', 'b', { cron: '0 7 1 2 *', timeZone: 'Europe/Lisbon' });
  expect(summer).toMatchObject({
    timeZone: 'Europe/Lisbon',
    paused: false,
    nextAt: expect.stringContaining('-07-01T06:00'),
  });
  expect(winter.nextAt).toContain('-02-01T07:00');
  expect(await app.workers.listSchedules(caller)).toEqual([summer, winter]);
});

it.each([
  ['report', 'x', { cron: '0 7 * *' }, 'cron: expected five fields'],
  ['report', 'x', { cron: '0 25 * * *' }, 'cron: '],
  ['report', 'x', { cron: '0 7 31 2 *' }, 'cron: '],
  ['report', 'x', { ...YEARLY, timeZone: 'Lisbon' }, 'timeZone: expected an IANA name'],
  ['report', 'x', { ...YEARLY, tz: 'UTC' }, 'tz is not known'],
  ['report', ' ', YEARLY, 'text: '],
  ['nobody', 'x', YEARLY, 'no such agent'],
])('refuses %s %j with %j', async (agent, text, options, message) => {
  await expect(app.workers.schedule(as('bad'), agent, text, options)).rejects.toThrow(message);
  expect(await app.workers.listSchedules(as('bad'))).toEqual([]);
});

it('runs each occurrence once, whichever replica sees it, and missed ones as one', async () => {
  const second = postgresUrl ? await startWorkers({ ...setup, database: app.database }) : undefined;
  const caller = as('many');
  for (let n = 0; n < 20; n++) await app.workers.schedule(caller, 'report', `report ${n}`, YEARLY);
  await expect(app.workers.schedule(caller, 'report', 'more', YEARLY)).rejects.toMatchObject({
    code: 'too_many_schedules',
  });
  await makeDue('many', '3 years');
  const completed = async () =>
    (await app.agui.listThreads(caller, { status: 'completed', limit: 100 })).threads.length;
  await until(async () => (await completed()) >= 20);
  await second?.close();
  expect(new Set(ranFor('many')).size).toBe(20);
  expect((await app.agui.listThreads(caller, { limit: 100 })).threads).toHaveLength(20);
  for (const { nextAt } of await app.workers.listSchedules(caller))
    expect(Date.parse(nextAt!)).toBeGreaterThan(Date.now());
});

it('continues one thread if it names one', async () => {
  await app.workers.schedule(as('one'), 'report', 'Again', { ...YEARLY, threadId: 'weekly' });
  for (const count of [1, 2]) {
    await makeDue('one', `${10 - count} hours`);
    await until(() => ranFor('one').length === count);
  }
  await app.settled('weekly', 'one');
  expect(outline((await app.agui.getThread(as('one'), 'weekly')).messages)).toEqual([
    'Again',
    'Done.',
    'Again',
    'Done.',
  ]);
});

it('can be paused, resumed and deleted by its owner alone, and goes when that is erased', async () => {
  const [caller, erased] = [as('owner'), as('erased')];
  const [paused, deleted] = [
    await app.workers.schedule(caller, 'report', 'paused', YEARLY),
    await app.workers.schedule(caller, 'report', 'deleted', YEARLY),
  ];
  await app.workers.schedule(caller, 'report', 'kept', YEARLY);
  await app.workers.schedule(erased, 'report', 'erased', YEARLY);
  for (const id of [paused.id, 'nonsense'])
    await expect(app.workers.deleteSchedule(erased, id)).rejects.toMatchObject({ code: 'schedule_not_found' });
  expect(await app.workers.pauseSchedule(caller, paused.id)).toMatchObject({ paused: true, nextAt: undefined });
  await app.workers.deleteSchedule(caller, deleted.id);
  await app.agui.erase({ userId: 'erased' });
  await makeDue('owner');
  await until(() => ranFor('owner').length);
  expect((await app.agui.listThreads(caller)).threads.map(({ title }) => title)).toEqual(['kept']);
  expect(await app.workers.listSchedules(erased)).toEqual([]);
  expect(await app.workers.resumeSchedule(caller, paused.id)).toEqual(paused);
});
