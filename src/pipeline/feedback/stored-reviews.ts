import { RATED_METRICS, type RatedMetric } from '../../contract/feedback.js';
import { byGroup } from '../../platform/runtime/groups.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import type { RatedVerdict } from './calibration.js';

const REVIEWED_REPLIES = readQuery('pipeline/feedback/sql/reviewed-replies');

type Row = Omit<RatedVerdict, 'human' | 'group' | 'replyLength'> &
  Record<`rated_${RatedMetric}`, number | null> & {
    judge: string;
    app: string;
    session_id: string | null;
    reply_length: number | null;
  };

/** For each judge, its verdicts on the newest replies that people have reviewed. A session is one group. */
export async function reviewedVerdicts(
  store: Store,
  { app = '', judge = '', limit }: { app?: string; judge?: string; limit: number },
): Promise<Map<string, RatedVerdict[]>> {
  const rows = await store.rows<Row>(REVIEWED_REPLIES, { app, judge, limit });
  return new Map(
    byGroup(rows, (row) => row.judge).map((ofJudge) => [ofJudge[0]?.judge ?? '', ofJudge.map(verdictOf)]),
  );
}

function verdictOf(row: Row): RatedVerdict {
  const ratings = RATED_METRICS.flatMap((metric) => {
    const rating = row[`rated_${metric}`];
    return rating === null ? [] : [[metric, rating] as const];
  });
  return {
    ...row,
    replyLength: row.reply_length ?? 0,
    group: JSON.stringify([row.app, row.session_id ?? row.event_id]),
    human: new Map(ratings),
  };
}
