import type { Calendar } from '../../contract/week.js';
import { dimensionOfTag, SUBJECT } from '../../pipeline/figures/slice.js';
import { readSubjectNames } from '../../pipeline/figures/subject-names.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import type { Choices } from './responses.js';

const FILTER_CHOICES = readQuery('queries/sql/filter-choices');

/** The dimensions are those of `app`, or of all apps if it is empty. */
export async function readChoices(store: Store, app: string, { zone }: Calendar): Promise<Choices> {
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
  const weeks = await store.rows<{ week_start: string }>(
    'SELECT DISTINCT week_start FROM weekly_metrics ORDER BY week_start',
  );
  return {
    judges: all('overall').toReversed(),
    apps: all('app').toSorted(),
    dimensions: dimensions.filter(({ values }) => values.length > 0),
    weeks: weeks.map(({ week_start }) => week_start),
    zone,
    subjectNames: await readSubjectNames(store, app),
  };
}
