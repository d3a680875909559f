// Anything can change from one week to the next, such as what people ask. So two versions that ran side by side
// are compared in the days that they shared.
import { sum } from 'simple-statistics';
import { Calendar, DAY_MS } from '../../contract/week.js';
import { byGroup } from '../../platform/runtime/groups.js';
import type { Store } from '../../platform/store/store.js';
import { weekTimezone } from '../../platform/store/week-timezone.js';
import { sessionsByDay, type Day, type Selection } from './selection.js';

/** A day is shared if both sides ran for this much of it. So the day on which one replaced the other is not. */
const MIN_OVERLAP = 0.25;
/** With fewer sessions on a side, the shared days would show too little. */
const MIN_SESSIONS = 30;

export interface Part {
  before: Selection;
  after: Selection;
}

/** The days that both sides had, as parts to be compared each by itself. If there are too few, the one part is the whole. */
export async function inSharedDays(
  store: Store,
  judge: string,
  whole: Part,
): Promise<{ parts: Part[]; note?: string }> {
  const calendar = new Calendar((await weekTimezone(store)) ?? 'UTC');
  const byDay = { metric: 'helpfulness', origin: calendar.startOf(calendar.weekOf(Date.UTC(2026, 0))) };
  const [first, second] = [
    await sessionsByDay(store, judge, whole.before, byDay),
    await sessionsByDay(store, judge, whole.after, byDay),
  ];
  const shared = first.flatMap((a): [Day, Day][] => {
    const b = second.find(({ start }) => start === a.start);
    if (!b) return [];
    const overlap = Math.min(a.last, b.last) - Math.max(a.first, b.first);
    return overlap >= MIN_OVERLAP * (Math.max(a.last, b.last) - Math.min(a.first, b.first)) ? [[a, b]] : [];
  });
  const isAll = shared.length === first.length && shared.length === second.length;
  const sessions = Math.min(sum(shared.map(([a]) => a.sessions)), sum(shared.map(([, b]) => b.sessions)));
  if (!isAll && sessions < MIN_SESSIONS) {
    const note = `The two did not run side by side${shared.length > 0 ? ' for long enough' : ''}, so anything else that changed between their periods is in these figures too.`;
    return { parts: [whole], note };
  }

  // During a rollout, one side has most of the early sessions and the other most of the late ones. So days are
  // matched by the ratio of the two sides' sessions, in steps of three.
  const parts = byGroup(shared, ([a, b]) =>
    String(Math.round(Math.log(b.sessions / a.sessions) / Math.log(3)) + 0),
  ).map((days) => {
    const starts = days.map(([{ start }]) => start);
    return { before: onDays(whole.before, starts), after: onDays(whole.after, starts) };
  });
  const [from, to] = [shared[0], shared.at(-1)].map((pair) =>
    calendar.dayOf((pair?.[0].start ?? 0) + DAY_MS / 2),
  );
  const days =
    from === to
      ? `the day that the two shared, ${String(from)}`
      : `the ${shared.length} days that the two shared, from ${String(from)} to ${String(to)}`;
  return { parts, ...(!isAll && { note: `These figures cover only ${days}.` }) };
}

function onDays(selection: Selection, starts: readonly number[]): Selection {
  const gaps = starts.slice(1).map((start, at) => [((starts[at] ?? 0) + DAY_MS) / 1000, start / 1000]);
  return {
    ...selection,
    from: Math.max(selection.from, starts[0] ?? 0),
    until: Math.min(selection.until, (starts.at(-1) ?? 0) + DAY_MS),
    gaps: gaps.filter(([from = 0, until = 0]) => from < until),
  };
}
