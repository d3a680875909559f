// Feeds one app's sessions, a day at a time, to the real discovery and the real detector. It holds in memory what the
// subjects role keeps in the store.
import { mode } from 'simple-statistics';
import { detect } from '../../src/pipeline/alerts/detect.js';
import { History } from '../../src/pipeline/alerts/history.js';
import { OTHER, parseCombination } from '../../src/pipeline/figures/slice.js';
import { assign, centresOf, discover } from '../../src/pipeline/subjects/cells.js';
import {
  FIRST_DISCOVERY_AT,
  isDue,
  LATEST_SESSIONS,
  SAMPLE,
  trendOf,
} from '../../src/pipeline/subjects/schedule.js';
import { generator, sessionMean, START, visitor, WEEK } from './traffic.js';

const PER_DAY = 200;
const BASELINE_DAYS = 28;
const DRIFT = 0.01;

/**
 * `share` and `drop` are those of the run's topic, before and after a change at a random hour of the fifth week.
 * A case with `days` runs for that long after the change, and the others for four weeks after the baseline.
 */
export const CASES = {
  steady: {
    share: [0.05, 0.05],
    drop: [0.25, 0.25],
    outcome: (app) => ({ ...anyAlert(app), 'something reported as new': newSubjects(app).length > 0 }),
  },
  shift: { share: [0.05, 0.3], drop: [0.25, 0.25], outcome: anyAlert },
  drop: { share: [0.05, 0.05], drop: [0, 0.25], days: 14, outcome: subjectFound },
  tagged: { share: [0.05, 0.05], drop: [0, 0], days: 14, releases: true, outcome: taggedSliceFound },
  new: { share: [0, 0.1], drop: [0.25, 0.25], days: 14, outcome: reportedAsNew },
};

function anyAlert({ incidents }) {
  return { alerted: incidents.length > 0 };
}

function subjectFound(app, onset) {
  const [first] = app.incidents;
  const subject = first?.slice.get('subject');
  return {
    found: Boolean(first),
    named: first?.slice.size === 1 && isOfTopic(app, subject, onset),
    hours: first && first.noticedAt - START - onset,
  };
}

function taggedSliceFound({ incidents: [first] }, onset) {
  const named =
    first?.slice.size === 2 && first.slice.get('version') === 'v3' && first.slice.get('language') === 'de';
  return { found: Boolean(first), named, hours: first && first.noticedAt - START - onset };
}

function reportedAsNew(app, onset) {
  const own = [...new Set(app.cells.subjects)].filter(
    (subject) => app.born[subject] >= onset && isOfTopic(app, subject, onset),
  );
  return {
    'own subject': own.length > 0,
    'reported as new': newSubjects(app).some((one) => own.includes(one)),
    ...anyAlert(app),
  };
}

/** It compares the last two weeks with the four before them, as `subjects` does. */
function newSubjects({ sessions, cells }) {
  const split = sessions.at(-1).hour - 2 * WEEK;
  const periods = [
    [split, Infinity],
    [split - 4 * WEEK, split],
  ].map(([from, until]) => sessions.filter(({ hour }) => hour >= from && hour < until));
  const countsOf = (subject) =>
    periods.map((all) => ({
      all: all.length,
      sessions: all.filter((one) => one.subject === subject).length,
    }));
  return [...new Set(cells.subjects)].filter((subject) => trendOf(...countsOf(subject)) === 'new');
}

/** Whether most of the subject's sessions since the change are about the run's topic. */
function isOfTopic({ sessions }, subject, onset) {
  const own = sessions.filter((one) => one.subject === subject && one.hour >= onset);
  return own.length > 0 && mode(own.map(({ isOfTopic }) => isOfTopic));
}

export function runCases(seed, requests, topic, names) {
  const pools = [false, true].map((wanted) => requests.filter((one) => (one.topic === topic) === wanted));
  const onset = 24 * BASELINE_DAYS + Math.floor(generator(-seed - 1).uniform() * WEEK);
  const [baselines, kept, outcomes] = [new Map(), [], {}];
  for (const name of names) {
    const { share, drop, days, releases, outcome } = CASES[name];
    const random = generator(seed);
    let drift = 0;
    const dayOf = (day) => {
      if (day % 7 === 0) drift = DRIFT * random.normal();
      return Array.from({ length: PER_DAY }, (_, at) => {
        const hour = 24 * day + Math.floor((24 * at) / PER_DAY);
        const side = Number(hour >= onset);
        const isOfTopic = random.uniform() < share[side];
        const pool = pools[+isOfTopic];
        const { level, ...dimensions } = visitor(
          random,
          releases && side ? { versions: { v2: 0.5, v3: 0.5 } } : {},
        );
        const isHit = dimensions.version === 'v3' && dimensions.tags.language === 'de';
        const score = sessionMean(random, level + drift - (isOfTopic ? drop[side] : 0) - (isHit ? 0.25 : 0));
        const { vector } = pool[Math.floor(random.uniform() * pool.length)];
        return {
          hour,
          isOfTopic,
          vector,
          score,
          ...dimensions,
          draw: random.uniform(),
          cell: -1,
          subject: '',
        };
      });
    };

    // Discovery does not see scores, so the cases whose first weeks have the same requests share that work.
    const first = Array.from({ length: BASELINE_DAYS }, (_, day) => dayOf(day));
    if (!baselines.has(share[0])) {
      const app = { seed, sessions: [], incidents: [], serial: 0, born: {} };
      for (const sessions of first) addDay(app, sessions, kept);
      baselines.set(share[0], app);
    }
    const app = structuredClone(baselines.get(share[0]));
    for (const [at, { score }] of first.flat().entries()) app.sessions[at].score = score;

    const end = days ? onset + 24 * days : 48 * BASELINE_DAYS;
    for (let day = BASELINE_DAYS; 24 * day < end; day++) {
      addDay(
        app,
        dayOf(day).filter(({ hour }) => hour < end),
        kept,
      );
      const [from, until] = [Math.max(24 * day, days ? onset : 0) + 1, Math.min(24 * day + 24, end)];
      detect(historyOf(app), app.incidents, START + from, START + until);
    }
    outcomes[name] = outcome(app, onset);
  }
  return { seed, topic, outcomes, kept: kept.map((share) => +share.toFixed(3)) };
}

function addDay(app, added, kept) {
  const pinned = app.incidents.flatMap(({ slice, end }) => (end ? [] : (slice.get('subject') ?? [])));
  const assignAll = (sessions) =>
    assign(app.cells, sessions, pinned).forEach((place, at) => Object.assign(sessions[at], place));
  const { sessions } = app;
  sessions.push(...added);
  if (app.cells) assignAll(added);

  const since = sessions.slice(app.seen);
  const latest = since.slice(-LATEST_SESSIONS);
  const week = Math.floor(sessions.at(-1).hour / WEEK);
  const other_share = latest.filter(({ subject }) => subject === OTHER).length / latest.length;
  const state = { sampled: app.sampled, sessions: since.length, other_share, is_later_week: week > app.week };
  if (app.cells ? !isDue(state) : sessions.length < FIRST_DISCOVERY_AT) return;

  const drawn = sessions.slice(0, -SAMPLE.latest).sort((a, b) => a.draw - b.draw);
  const sample = [...sessions.slice(-SAMPLE.latest), ...drawn]
    .slice(0, SAMPLE.most)
    .sort((a, b) => b.hour - a.hour);
  const { members, ...found } = discover(sample, pinned, `${app.seed} ${app.serial++}`);
  const centres = centresOf(
    sample.map(({ vector }, at) => ({ vector, cell: members[at] })),
    found.subjects.length,
  );
  for (const subject of found.subjects) app.born[subject] ??= sessions.at(-1).hour;
  const before = app.cells && sessions.map(({ subject }) => subject);
  Object.assign(app, { cells: { ...found, centres }, sampled: sample.length, seen: sessions.length, week });
  assignAll(sessions);
  if (before)
    kept.push(sessions.filter(({ subject }, at) => subject === before[at]).length / sessions.length);
}

function historyOf({ sessions }) {
  const [history, hours] = [new History(), new Map()];
  for (const { hour, model, version, tags, subject, cell, score } of sessions) {
    const combination = history.indexOf(
      JSON.stringify([model, version, { ...tags, subject }]),
      parseCombination,
    );
    if (!hours.has(hour)) hours.set(hour, []);
    hours.get(hour).push(combination, history.indexOfCell(cell + 2), 1, score, score * score);
  }
  for (const [hour, entries] of hours)
    history.setHour(String(Math.floor(hour / WEEK)), 'helpfulness', START + hour, entries);
  return history;
}
