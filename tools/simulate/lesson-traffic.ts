// Runs many trials of a lesson side by side, each in an app of its own, and looks at the findings after every day.
import { addDays } from '../../src/contract/week.js';
import { storeFeedback } from '../../src/pipeline/feedback/store-feedback.js';
import { rulingsOnHarm } from '../../src/pipeline/learning/lessons.js';
import { isWithheld } from '../../src/pipeline/learning/recall.js';
import { SeededRandom } from '../../src/platform/statistics/seeded-random.js';

const FIRST_DAY = '2026-03-02';
const HOLDOUT = 0.1;

/** A rating from 1 to 5 as a score. It has the given mean, and a standard deviation of about 0.22. */
function scoreAround(mean, random) {
  return [0, 1, 2, 3].filter(() => random.fraction() < mean).length / 4;
}

/** A session has one to three turns, which share part of their luck. With `hardOnly`, only hard sessions recall the lesson. */
function sessionOf(lesson, id, day, { effect = 0, hardOnly }, random) {
  const isHard = hardOnly && random.fraction() < 0.5;
  const recalls = !hardOnly || isHard;
  const group = isWithheld(lesson.insight_id, id, HOLDOUT) ? 'withheld' : 'shown';
  const mean =
    (isHard ? 0.45 : 0.72) + 0.3 * (random.fraction() - 0.5) + (recalls && group === 'shown' ? effect : 0);
  return Array.from({ length: random.pick([1, 1, 2, 3]) }, (_, turn) => ({
    type: 'reflection_completed',
    judge: 'j',
    app: lesson.app,
    event_id: `${id}.${turn}`,
    session_id: id,
    occurred_at: `${addDays(FIRST_DAY, day)}T12:0${turn}:00Z`,
    helpfulness: scoreAround(mean, random),
    lessons: { shown: [], withheld: [], ...(recalls && turn === 0 && { [group]: [lesson.insight_id] }) },
  }));
}

/** Returns each trial's first finding, with the sessions that it took and whether the lesson was retired. */
export async function runTrials(store, { name, trials, days, sessionsPerDay, ...scenario }) {
  await store.insert(
    'memory_rows',
    Array.from({ length: trials }, (_, n) => ({
      app: `${name} ${n}`,
      event_id: 'e',
      kind: 'lesson',
      summary: 'Be brief.',
    })),
  );
  const lessons = await store.rows(
    'SELECT insight_id, app FROM insight_sources WHERE startsWith(app, {name:String}) ORDER BY app',
    { name },
  );
  const random = new SeededRandom(name);
  const outcomes = new Map();
  for (let day = 0; day < days && outcomes.size < trials; day++) {
    const open = lessons.filter(({ insight_id }) => !outcomes.has(insight_id));
    const rows = open.flatMap((lesson) =>
      Array.from({ length: sessionsPerDay }, (_, n) =>
        sessionOf(lesson, `${day}.${n}`, day, scenario, random),
      ).flat(),
    );
    await store.insert('reflection_rows', rows);
    const found = await store.rows("SELECT * FROM lesson_effects WHERE finding != 'unknown'");
    const news = found.filter(({ insight_id }) => open.some((lesson) => lesson.insight_id === insight_id));
    const rulings = news.some(({ finding }) => finding === 'harms') ? await rulingsOnHarm(store) : [];
    await storeFeedback(store, {}, rulings);
    for (const { insight_id, finding, shown_sessions, withheld_sessions } of news) {
      const retired = rulings.some((ruling) => ruling.insight_id === insight_id);
      outcomes.set(insight_id, { finding, sessions: shown_sessions + withheld_sessions, retired });
    }
  }
  return lessons.map(({ insight_id }) => outcomes.get(insight_id) ?? { finding: 'unknown' });
}
