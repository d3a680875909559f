import { readQuery } from '../store/sql.js';

/** Prepend this to a query that reads from `visible_insights`. */
export const WITH_VISIBLE_INSIGHTS = `WITH visible_insights AS (${readQuery('learning/sql/visible-insights')})\n`;

/** A value of `until` that leaves nothing out. */
export const NO_CUT_OFF = '2200-01-01T00:00:00Z';
