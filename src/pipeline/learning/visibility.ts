import { readQuery } from '../../platform/store/sql.js';

/** Starts a WITH clause in which `sources` holds the memories that matter to one user. */
export const WITH_USER_SOURCES = `WITH sources AS (${readQuery('pipeline/learning/sql/user-sources')})`;

/** Prepend this to a query that reads from `visible_insights`. */
export const WITH_VISIBLE_INSIGHTS = `${WITH_USER_SOURCES}, visible_insights AS (${readQuery('pipeline/learning/sql/visible-insights')})\n`;

/** A value of `until` that leaves nothing out. */
export const NO_CUT_OFF = '2200-01-01T00:00:00Z';

/** The parameters that select all apps. */
export const EVERY_APP = { everyApp: 1, app: '', ownOnly: 0 };
