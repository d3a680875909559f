import { asJsonLists } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';

export interface StoredScores {
  stored: { judge: string; helpfulness: number; clarity: number }[];
  reviews: {
    rater: string | null;
    helpfulness: number | null;
    clarity: number | null;
    comment: string | null;
  }[];
}

/** Looks up what judges and reviewers have said about some events. */
export async function storedScoresOf(
  store: Store,
  eventIds: readonly string[],
): Promise<(event: { app: string; event_id: string }) => StoredScores> {
  type Keyed<Row> = Row & { app: string; event_id: string };
  const stored: Keyed<StoredScores['stored'][number]>[] = [];
  const reviews: Keyed<StoredScores['reviews'][number]>[] = [];
  for (const ids of asJsonLists(eventIds)) {
    const chosen = "event_id IN JSONExtract({ids:String}, 'Array(String)')";
    stored.push(
      ...(await store.rows<(typeof stored)[number]>(
        `SELECT app, event_id, judge, helpfulness, clarity FROM experiences WHERE ${chosen} ORDER BY reflected_at`,
        { ids },
      )),
    );
    reviews.push(
      ...(await store.rows<(typeof reviews)[number]>(
        `SELECT app, event_id, rater, helpfulness, clarity, comment FROM feedback
         WHERE kind = 'review' AND coalesce(helpfulness, clarity) IS NOT NULL AND ${chosen} ORDER BY occurred_at`,
        { ids },
      )),
    );
  }
  return (event) => {
    const about = <Row>(rows: Keyed<Row>[]): Omit<Keyed<Row>, 'app' | 'event_id'>[] =>
      rows.flatMap(({ app, event_id, ...row }) =>
        app === event.app && event_id === event.event_id ? [row] : [],
      );
    return { stored: about(stored), reviews: about(reviews) };
  };
}
