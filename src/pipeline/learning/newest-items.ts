import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { readWithDigest } from './digest.js';
import type { Item } from './review.js';
import { EVERY_APP, WITH_VISIBLE_INSIGHTS } from './visibility.js';

type Dated<T> = T & { at: string };

interface Wanted {
  user: string;
  until: string;
  items: number;
}

const NEWEST_INSIGHTS = WITH_VISIBLE_INSIGHTS + readQuery('pipeline/learning/sql/newest-insights');
const NEWEST_REFLECTIONS = readQuery('pipeline/learning/sql/newest-reflections');

/** A user's newest insights and reflections of these kinds, newest first. */
export async function newestItems(store: Store, wanted: Wanted, kinds: readonly string[]): Promise<Item[]> {
  const insights = await readWithDigest(store, (digest) =>
    store.rows<Dated<Item>>(NEWEST_INSIGHTS, { ...wanted, ...digest, ...EVERY_APP, kinds: kinds.join(',') }),
  );
  const reflections = kinds.includes('reflection') ? await newestReflections(store, wanted) : [];
  return [...insights, ...reflections]
    .sort((a, b) => Date.parse(b.at) - Date.parse(a.at) || (a.item_id < b.item_id ? -1 : 1))
    .slice(0, wanted.items)
    .map(({ at, ...item }) => item);
}

async function newestReflections(store: Store, wanted: Wanted): Promise<Dated<Item>[]> {
  for (let candidates = 2 * wanted.items; ; candidates *= 4) {
    const rows = await store.rows<Dated<Omit<Item, 'text'> & { text: string | null }>>(NEWEST_REFLECTIONS, {
      ...wanted,
      candidates,
    });
    const withText = rows.filter((row): row is Dated<Item> => row.text !== null);
    // Text expires oldest first, so there is nothing to find beyond a reflection that has lost it.
    const isEnough = rows.length === wanted.items || withText.length < rows.length;
    if (isEnough || !(await hasMoreThan(store, wanted, candidates))) return withText;
  }
}

async function hasMoreThan(store: Store, wanted: Wanted, candidates: number): Promise<boolean> {
  const more = await store.rows(
    `SELECT 1 FROM reflections_by_user
     WHERE user_id = {user:String} AND occurred_at < parseDateTime64BestEffort({until:String}, 3)
     LIMIT 1 OFFSET {candidates:UInt32}`,
    { ...wanted, candidates },
  );
  return more.length > 0;
}
