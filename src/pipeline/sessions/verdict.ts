import { shortHash } from '../../contract/ids.js';
import { SCHEMA_VERSION, type Result } from '../../contract/result.js';
import type { SessionVerdict } from '../../contract/session.js';
import { costOf, type Judge, type Prices, type Turn, type Usage } from '../../judges/judge.js';
import { redact, type PersonalKind } from '../../platform/masking/redact.js';
import { signalsOf } from './signals.js';

/** A reply as the store has it, with its secrets masked. */
export type Reply = Turn &
  Pick<Result, 'app' | 'event_id' | 'session_id' | 'user_id' | 'model' | 'version' | 'tags' | 'truncated'>;

export interface SessionPolicy {
  judge: Judge;
  redact: readonly PersonalKind[];
  dropText?: boolean;
  prices?: Prices;
}

export interface Judged {
  verdict: SessionVerdict;
  usage?: Usage;
  /** What went wrong, if the judge failed. */
  failure?: { detail: string; isOutage: boolean };
}

/** Judges a session's replies, which are in order. Rejects only when `signal` aborts. */
export async function judgeSession(
  replies: readonly [Reply, ...Reply[]],
  { judge, redact: personal, dropText, prices }: SessionPolicy,
  signal: AbortSignal,
  firstEventId = replies[0].event_id,
): Promise<Judged> {
  const [first, last = first] = [replies[0], replies.at(-1)];
  const { app, user_id, model, version, tags } = first;
  const session_id = first.session_id ?? first.event_id;
  const judgement = await judge.judgeSession?.(replies, signal);
  const found = judgement?.kind === 'verdict' ? judgement : undefined;
  const failed = judgement?.kind === 'failed' ? judgement : undefined;
  return {
    usage: judgement?.usage,
    failure: failed && { detail: redact(failed.detail, personal).text, isOutage: failed.outage === true },
    verdict: {
      schema_version: SCHEMA_VERSION,
      verdict_id: shortHash([app, session_id, firstEventId, judge.id]),
      ...{ app, session_id, user_id, judge: judge.id },
      ...{
        started_at: first.occurred_at,
        ended_at: last.occurred_at,
        replies: replies.length,
        last_event_id: last.event_id,
      },
      ...{ model, version, tags },
      resolution: found?.resolution ?? null,
      signals: signalsOf(replies),
      cause: found?.cause ?? null,
      summary: found?.summary && !dropText ? redact(found.summary, personal).text : null,
      failed_event_id: replies[found?.failedTurn ?? -1]?.event_id ?? null,
      truncated: found !== undefined && (found.truncated || replies.some(({ truncated }) => truncated)),
      reason: failed?.reason ?? null,
      cost_usd: costOf(judgement?.usage, prices),
      judged_at: new Date().toISOString(),
    },
  };
}
