import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';

const STORE_USER_FIGURES = readQuery('pipeline/figures/sql/store-user-figures');

/** Users' figures are counted from their reflections when asked for, so store them before those are deleted. */
export async function storeUserFigures(store: Store, week: string): Promise<void> {
  await store.run(STORE_USER_FIGURES, { week });
}

/**
 * A tag's or a version's value can identify a user. This deletes the earlier copies of panes, and the rows of
 * values that no event still has, which would otherwise stay on disk.
 */
export async function deleteReplacedFigures(store: Store): Promise<void> {
  await store.mutate(
    'panes',
    'DELETE',
    '(week_start, pane, revision) NOT IN (SELECT week_start, pane, revision FROM panes FINAL)',
  );
  await store.mutate(
    'weekly_rows',
    'DELETE',
    `(scope, week_start, judge, key) IN (
      SELECT scope, week_start, judge, key FROM weekly_rows FINAL
      WHERE scope IN ('tag', 'version', 'subject') AND completed + failed + skipped = 0)`,
  );
}
