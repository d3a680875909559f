import { RATED_METRICS, type RatedMetric } from '../../contract/feedback.js';
import { byGroup } from '../../platform/runtime/groups.js';
import { asJsonLists, readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import type { RatedVerdict } from './calibration.js';

const REVIEWED_SESSIONS = readQuery('pipeline/feedback/sql/reviewed-sessions');
const REVIEWED_REPLIES = readQuery('pipeline/feedback/sql/reviewed-replies');

type Row = Omit<RatedVerdict, 'human' | 'group' | 'replyLength'> &
  Partial<Record<`rated_${RatedMetric}`, number | null>> & {
    judge: string;
    app: string;
    session_id: string | null;
    reply_length: number | null;
  };

/** For each judge, its verdicts on the newest replies and sessions that people have reviewed. A session is one group. */
export async function reviewedVerdicts(
  store: Store,
  { app = '', judge = '', limit }: { app?: string; judge?: string; limit: number },
): Promise<Map<string, RatedVerdict[]>> {
  const rows = await store.rows<Row>(REVIEWED_REPLIES, { app, judge, limit });
  for (const row of await store.rows<Row>(REVIEWED_SESSIONS, { app, judge, limit })) rows.push(row);
  return new Map(
    byGroup(rows, (row) => row.judge).map((ofJudge) => [ofJudge[0]?.judge ?? '', ofJudge.map(verdictOf)]),
  );
}

function verdictOf(row: Row): RatedVerdict {
  const ratings = [...RATED_METRICS, 'resolution' as const].flatMap((metric) => {
    const rating = row[`rated_${metric}`];
    return rating == null ? [] : [[metric, rating] as const];
  });
  return {
    ...row,
    replyLength: row.reply_length ?? 0,
    group: JSON.stringify([row.app, row.session_id ?? row.event_id]),
    human: new Map(ratings),
  };
}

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
