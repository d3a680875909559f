import { addDays } from '../../contract/week.js';
import { UsageError } from '../../platform/runtime/errors.js';
import type { Store } from '../../platform/store/store.js';
import type { Dimension, WeeklyQuery } from './weekly.js';

const DIMENSIONS: readonly Dimension[] = ['app', 'model', 'user', 'version', 'subject', 'tag', 'criterion'];
const TAG_PREFIX = 'tag:';
const NAMES_SHOWN = 10;

/** The number is fixed by `uniqUpTo` in the `tag_counts` table. */
const TOO_MANY_VALUES = 'more than 100 values in a week';

/**
 * Reads the name of a breakdown. A tag is named as `tag:NAME`, or bare. A bare name must be a tag that the store
 * has seen, so that a misspelt dimension gets an error and not an empty table.
 */
export async function parseBreakdown(store: Store, name: string): Promise<Pick<WeeklyQuery, 'by' | 'tag'>> {
  const by = DIMENSIONS.find((dimension) => dimension === name);
  if (by) return { by };
  if (name.startsWith(TAG_PREFIX)) return { by: 'tag', tag: name.slice(TAG_PREFIX.length) };
  const tags = await knownTags(store, name);
  if (tags.includes(name)) return { by: 'tag', tag: name };
  throw new UsageError(`by must be ${DIMENSIONS.join(', ')} or the name of a tag. ${describeTags(tags)}`);
}

/** The tags that were used most recently, with `first` at the front if it is one. */
export async function knownTags(store: Store, first = ''): Promise<string[]> {
  const rows = await store.rows<{ tag: string }>(
    `SELECT tag FROM tag_counts GROUP BY tag
     ORDER BY tag = {first:String} DESC, max(week_start) DESC, tag LIMIT {limit:UInt8}`,
    { first, limit: NAMES_SHOWN },
  );
  return rows.map(({ tag }) => tag);
}

export function describeTags(tags: readonly string[]): string {
  return tags.length > 0 ? `The tags in use include ${tags.join(', ')}.` : 'No event has a tag yet.';
}

interface TagFilter {
  since?: string;
  tag?: string;
}

function leftOutTags(
  store: Store,
  { since = '2000-01-01', tag = '' }: TagFilter,
): Promise<{ app: string; tag: string }[]> {
  return store.rows(
    `SELECT DISTINCT app, tag FROM left_out_tags WHERE week_start >= {since:Date} AND ({tag:String} = '' OR tag = {tag:String})
     ORDER BY app, tag`,
    { since, tag },
  );
}

/** Names the tags that were left out of the figures in weeks from `since`, or returns undefined if there are none. */
export async function describeLeftOutTags(store: Store, filter: TagFilter): Promise<string | undefined> {
  const rows = (await leftOutTags(store, filter)).slice(0, NAMES_SHOWN);
  if (rows.length === 0) return undefined;
  const names = rows.map((row) => `${row.tag} (app ${row.app})`).join(', ');
  return `A tag with ${TOO_MANY_VALUES} is left out of that week's figures and alerts: ${names}. Reflections still carry it.`;
}

/** The tags that were left out in the latest two weeks with figures. */
export async function recentlyLeftOut(store: Store): Promise<{ app: string; tag: string; reason: string }[]> {
  const { latest } = await store.row<{ latest: string }>(
    "SELECT greatest(max(week_start), toDate('2000-01-08')) AS latest FROM weekly_metrics WHERE week_start <= today() + 1",
  );
  const tags = await leftOutTags(store, { since: addDays(latest, -7) });
  return tags.map((row) => ({ ...row, reason: `It has ${TOO_MANY_VALUES}.` }));
}
