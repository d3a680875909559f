// The review queue: a random sample of each week's replies or sessions, which people rate without seeing the judge's scores.
import { feedbackHashes } from '../../contract/ids.js';
import type { Result } from '../../contract/result.js';
import { addDays, Calendar } from '../../contract/week.js';
import { byGroup } from '../../platform/runtime/groups.js';
import { asJsonLists, readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { weekTimezone } from '../../platform/store/week-timezone.js';
import { readReplies, type StoredVerdict } from '../sessions/stored.js';
import { daysThatNeedARating, MIN_RATINGS, ratingsNeeded, takeByShare, type Day } from './shares.js';

const UNRATED_REPLIES = readQuery('pipeline/feedback/sql/unrated-replies');
const UNRATED_SESSIONS = readQuery('pipeline/feedback/sql/unrated-sessions');
const CONVERSATIONS = readQuery('pipeline/feedback/sql/conversations');

export interface QueueFilter {
  app?: string;
  /** Any date in the week. */
  week?: string;
  /** Default: the judge that scored most of the app's replies in that week. */
  judge?: string;
  /** Also offer the day that has not ended. */
  today?: boolean;
  /** Offer whole sessions in place of replies. */
  sessions?: boolean;
}

/** One app's week under one judge, which is what a corrected figure is about. */
interface Sample {
  week_start: string;
  app: string;
  judge: string;
}

export interface Progress extends Sample {
  ratings: number;
  /** How many more ratings the week needs for a figure. */
  needed: number;
  /** Why rating the queue cannot give this week a figure yet, if that is so. */
  obstacle: string | null;
}

/** What a rater is shown of a reply. */
export type Shown = Pick<
  Result,
  'event_id' | 'input_text' | 'output_text' | 'history' | 'context' | 'documents' | 'tool_calls' | 'truncated'
>;

/** With a rating added, this is a valid review. */
export type Queued = { kind: 'review'; queued: true; week_start: string; day: string; app: string } & (
  Shown | { session_id: string; started_at: string; turns: Shown[] }
);

interface Offer {
  replies: Queued[];
  /** Of the week that the first reply is from, or else of the week that was looked at first. */
  progress: Progress | null;
  /** Why there are no replies, if there are none. */
  why_empty: string | null;
}

type SampleDays = Sample & { days: Day[] };

/**
 * The next unrated replies. The newest week that has ended comes first, and within it the busiest app. A week
 * that has its figure gives way to those that have none.
 */
export async function nextToReview(
  store: Store,
  filter: QueueFilter,
  count: number,
  now = Date.now(),
): Promise<Offer> {
  const calendar = new Calendar((await weekTimezone(store)) ?? 'UTC');
  const lastDay = addDays(calendar.dayOf(now), filter.today ? 0 : -1);
  const week = filter.week && calendar.weekOf(calendar.startOf(filter.week));
  const samples = inOrderOfNeed(await readSamples(store, { ...filter, week }), lastDay, filter.today);

  const offer: Offer = { replies: [], progress: null, why_empty: null };
  let first: Progress | undefined;
  for (const sample of samples) {
    if (offer.replies.length === count) break;
    const parameters = { week: sample.week_start, app: sample.app, judge: sample.judge };
    const wanted = count - offer.replies.length;
    const rows = await store.rows<{ day: string; event_ids: string[] }>(
      filter.sessions ? UNRATED_SESSIONS : UNRATED_REPLIES,
      {
        ...parameters,
        zone: calendar.zone,
        lastDay,
        limit: wanted,
      },
    );
    const offered = new Map(rows.map(({ day, event_ids }) => [day, event_ids]));
    const progress = progressOf(sample, offered, lastDay, filter);
    first ??= progress;
    if (rows.length === 0) continue;
    offer.progress ??= progress;
    offer.replies.push(
      ...(await (filter.sessions ? sessionsOf : conversationsOf)(
        store,
        parameters,
        takeByShare(sample.days, offered, wanted),
      )),
    );
  }
  await store.insert(
    'review_offers',
    offer.replies.flatMap(feedbackHashes).map((event_hash) => ({ event_hash })),
  );
  if (offer.replies.length > 0) return offer;
  return { replies: [], progress: first ?? null, why_empty: await whyEmpty(store, samples, filter, lastDay) };
}

async function readSamples(store: Store, { app, week, judge, sessions }: QueueFilter): Promise<SampleDays[]> {
  const conditions = Object.entries({
    metric: sessions ? 'resolution' : 'helpfulness',
    app,
    week_start: week,
    judge,
  }).filter(([, value]) => value !== undefined);
  const rows = await store.rows<Sample & Day>(
    `SELECT week_start, judge, app, day, completed, n AS ratings FROM rated_days
     WHERE ${conditions.map(([column]) => `${column} = {${column}:String}`).join(' AND ')}
       AND week_start NOT IN (SELECT week_start FROM week_states WHERE frozen)
     ORDER BY day, judge, app`,
    Object.fromEntries(conditions) as Record<string, string>,
  );
  return byGroup(rows, (row) => JSON.stringify([row.week_start, row.app])).flatMap((ofWeek) => {
    const [days = []] = byGroup(ofWeek, (row) => row.judge).sort((a, b) => repliesIn(b) - repliesIn(a));
    return days.slice(0, 1).map(({ week_start, app, judge }) => ({ week_start, app, judge, days }));
  });
}

const nounsOf = ({ sessions }: QueueFilter): [one: string, many: string] =>
  sessions ? ['session', 'sessions'] : ['reply', 'replies'];

function repliesIn(days: readonly Day[]): number {
  return days.reduce((sum, { completed }) => sum + completed, 0);
}

function inOrderOfNeed(samples: SampleDays[], lastDay: string, noMoreWillCome = false): SampleDays[] {
  const rank = ({ days, week_start }: SampleDays): number => {
    // A week that is still running would lose its figure with the next day's traffic.
    if (!noMoreWillCome && addDays(week_start, 6) > lastDay) return 2;
    if (ratingsNeeded(days) === 0) return 1;
    return repliesIn(days) >= MIN_RATINGS && days.every(({ day }) => day <= lastDay) ? 0 : 2;
  };
  return samples.sort(
    (a, b) =>
      rank(a) - rank(b) || b.week_start.localeCompare(a.week_start) || repliesIn(b.days) - repliesIn(a.days),
  );
}

function progressOf(
  { days, ...sample }: SampleDays,
  offered: ReadonlyMap<string, unknown>,
  lastDay: string,
  filter: QueueFilter,
): Progress {
  const [one, many] = nounsOf(filter);
  const needed = ratingsNeeded(days);
  const blocked = daysThatNeedARating(days).find(({ day }) => !offered.has(day))?.day;
  let obstacle = null;
  if (repliesIn(days) < MIN_RATINGS)
    obstacle = `A figure needs ${MIN_RATINGS} ${many} to rate, and this week has only ${repliesIn(days)}.`;
  else if (blocked !== undefined && blocked > lastDay)
    obstacle = `The figure also needs a rating from ${blocked}, which has not ended.`;
  else if (blocked !== undefined)
    obstacle = `The figure also needs a rating from ${blocked}, which has no ${one} left that can be rated.`;
  else if (!filter.today && addDays(sample.week_start, 6) > lastDay)
    obstacle = 'This week has not ended, so its figure will also need ratings from the days to come.';
  return { ...sample, ratings: days.reduce((sum, { ratings }) => sum + ratings, 0), needed, obstacle };
}

async function conversationsOf(
  store: Store,
  sample: { week: string; app: string; judge: string },
  picks: readonly [day: string, eventId: string][],
): Promise<Queued[]> {
  type Row = Omit<Shown, 'context'> & { app: string; context: string | null };
  const found = new Map<string, Row>();
  for (const ids of asJsonLists(picks.map(([, id]) => id)))
    for (const row of await store.rows<Row>(CONVERSATIONS, { ...sample, ids })) found.set(row.event_id, row);
  return picks.flatMap(([day, id]) => {
    const row = found.get(id);
    const context = JSON.parse(row?.context ?? 'null') as Result['context'];
    return row
      ? { kind: 'review' as const, queued: true as const, week_start: sample.week, day, ...row, context }
      : [];
  });
}

/** A session is picked by its first event. Only its first turn has its history, since the others' would repeat the turns. */
async function sessionsOf(
  store: Store,
  sample: { week: string; app: string; judge: string },
  picks: readonly [day: string, eventId: string][],
): Promise<Queued[]> {
  const verdicts: StoredVerdict[] = [];
  for (const ids of asJsonLists(picks.map(([, id]) => id)))
    verdicts.push(
      ...(await store.rows<StoredVerdict>(
        `SELECT * FROM session_rows FINAL WHERE first_day BETWEEN {week:Date} - 3 AND {week:Date} + 8 AND app = {app:String} AND judge = {judge:String}
           AND first_event_id IN JSONExtract({ids:String}, 'Array(String)')`,
        { ...sample, ids },
      )),
    );
  const replies = await readReplies(
    store,
    verdicts.map(({ app, event_ids, started_at, ended_at }) => ({
      app,
      ids: event_ids,
      from: started_at,
      to: ended_at,
    })),
  );
  const places = new Map(verdicts.map(({ first_event_id }, at) => [first_event_id, at]));
  return picks.flatMap(([day, id]) => {
    const [verdict, own = []] = [verdicts[places.get(id) ?? -1], replies[places.get(id) ?? -1]];
    if (!verdict) return [];
    const turns = own.map(
      ({ event_id, input_text, output_text, history, context, documents, tool_calls, truncated }, at) => ({
        ...{ event_id, input_text, output_text, documents, truncated },
        tool_calls: [...tool_calls],
        history: at === 0 ? [...history] : [],
        context: JSON.parse(context ?? 'null') as Result['context'],
      }),
    );
    const { app, session_id, started_at } = verdict;
    return {
      kind: 'review' as const,
      queued: true as const,
      week_start: sample.week,
      day,
      app,
      session_id,
      started_at,
      turns,
    };
  });
}

async function whyEmpty(
  store: Store,
  samples: readonly SampleDays[],
  filter: QueueFilter,
  lastDay: string,
): Promise<string> {
  const { app, week, judge } = filter;
  const [one, many] = nounsOf(filter);
  if (samples.length === 0) {
    return (app ?? week ?? judge) === undefined
      ? `No judged ${one} is stored yet.`
      : `No judged ${one} matches. \`afterthought weekly --by app\` lists the weeks, judges and apps that have some.`;
  }
  const days = samples.flatMap((sample) => sample.days);
  const unended =
    'If no more replies will come today, as after importing a file without times, use `review --today`, or “Include today” in the dashboard.';
  if (days.every(({ day }) => day > lastDay))
    return `The ${many} are all from days that have not ended. ${unended}`;
  const withText = await store.rows(
    `SELECT 1 FROM reflection_rows WHERE output_text IS NOT NULL AND type = 'reflection_completed'
       AND has(JSONExtract({weeks:String}, 'Array(Date)'), week_start) AND ({app:String} = '' OR app = {app:String}) LIMIT 1`,
    { weeks: JSON.stringify([...new Set(samples.map(({ week_start }) => week_start))]), app: app ?? '' },
  );
  if (withText.length === 0)
    return `These ${many} have no text to rate. KEEP_TEXT=false stores none, and RETAIN_TEXT_DAYS removes it.`;
  const done = `Every ${one} that has its text, on a day that has ended, has been rated or skipped.`;
  return days.some(({ day }) => day > lastDay) ? `${done} ${unended}` : done;
}

export function describeProgress({ app, week_start, ratings, needed, obstacle }: Progress): string {
  const state =
    needed === 0
      ? 'That is enough for a figure, and more narrow its interval.'
      : `${needed} more for a figure.`;
  return [`${app}, week of ${week_start}: ${ratings} rated.`, state, obstacle].filter(Boolean).join(' ');
}
