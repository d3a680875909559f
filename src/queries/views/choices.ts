import type { Calendar } from '../../contract/week.js';
import { dimensionOfTag, SUBJECT } from '../../pipeline/figures/slice.js';
import { readSubjectNames } from '../../pipeline/figures/subject-names.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import type { Choices } from './responses.js';

const FILTER_CHOICES = readQuery('queries/sql/filter-choices');

/** The dimensions are those of `app`, or of all apps if it is empty. */
export async function readChoices(store: Store, app: string, calendar: Calendar): Promise<Choices> {
  const rows = await store.rows<{ kind: string; tag: string; choices: string[] }>(FILTER_CHOICES, { app });
  const all = (kind: string): string[] => rows.find((row) => row.kind === kind)?.choices ?? [];
  const tags = rows.filter(({ kind }) => kind === 'tag');
  const dimensions = [
    { name: 'version', values: all('version') },
    { name: 'model', values: all('pair') },
    {
      name: SUBJECT,
      values: [...all('subject'), ...(tags.find(({ tag }) => tag === SUBJECT)?.choices ?? [])],
    },
    ...tags
      .filter(({ tag }) => tag !== SUBJECT)
      .map(({ tag, choices }) => ({ name: dimensionOfTag(tag), values: choices })),
  ];
  // An event that is dated in the future sets no default, unless there is no other.
  const weeks = await store.rows<{ week_start: string; app: string }>(
    'SELECT week_start, argMax(app, completed) AS app FROM weekly_metrics_by_app GROUP BY week_start ORDER BY week_start',
  );
  const past = weeks.filter(({ week_start }) => week_start <= calendar.dayOf(Date.now()));
  return {
    judges: all('overall').toReversed(),
    apps: all('app').toSorted(),
    dimensions: dimensions.filter(({ values }) => values.length > 0),
    app,
    busiestApp: (past.at(-1) ?? weeks[0])?.app ?? '',
    weeks: (past.length > 0 ? past : weeks).map(({ week_start }) => week_start),
    zone: calendar.zone,
    subjectNames: await readSubjectNames(store, app),
  };
}
