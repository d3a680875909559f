// What the commands that judge whole sessions share.
import type { Interaction } from '../contract/interaction.js';
import { Calendar } from '../contract/week.js';
import { exchangeOf, type ReflectionPolicy } from '../pipeline/reflect/reflect.js';
import { skipReason } from '../pipeline/selection.js';
import { judgeEndedSessions, type SessionContext, type Tally } from '../pipeline/sessions/judging.js';
import { inOrder } from '../pipeline/sessions/stored.js';
import type { Reply } from '../pipeline/sessions/verdict.js';
import { byGroup } from '../platform/runtime/groups.js';
import type { Invocation } from './invocation.js';
import { count, say, withProgress } from './terminal.js';

/** Judges every session that a command has queued for its judge. Returns how many it judged. */
export async function judgeQueued(
  { settings }: Invocation,
  context: Pick<SessionContext, 'store' | 'policy' | 'signal' | 'publish'>,
): Promise<Tally> {
  const tally: Tally = { judged: 0, failed: 0, postponed: 0 };
  const common = { calendar: new Calendar(settings.WEEK_TIMEZONE), concurrency: settings.JUDGE_CONCURRENCY };
  await withProgress(
    () => `Judged ${count(tally.judged, 'whole session')}`,
    () =>
      judgeEndedSessions(
        { ...context, ...common },
        { judges: [context.policy.judge.id], idleSince: Number.MAX_SAFE_INTEGER },
        tally,
      ),
  );
  if (tally.failed > 0)
    say(
      `The judge failed on ${count(tally.failed, 'whole session')}. \`afterthought rescore --sessions\` tries them again.`,
    );
  if (tally.outage !== undefined)
    say(
      `Some sessions have no verdict yet. ${tally.outage.replace(/\.?$/, '.')} \`afterthought rescore --sessions\` judges them later.`,
    );
  if (tally.failed + tally.postponed > 0) process.exitCode = 1;
  return tally;
}

/** Groups a file's rows into sessions, with their text masked as the store would have it. A row without a session stands alone. */
export function sessionsOf<Row extends { interaction: Interaction }>(
  rows: readonly Row[],
  { redact }: ReflectionPolicy,
): { rows: Row[]; replies: [Reply, ...Reply[]] }[] {
  const judged = rows.filter(({ interaction }) => !skipReason(interaction, undefined));
  return byGroup(judged, ({ interaction: { app, session_id, event_id } }) =>
    JSON.stringify([app, session_id ?? [event_id]]),
  ).map((own) => {
    const replies = own.map(({ interaction }) => ({
      ...interaction,
      ...exchangeOf(interaction, redact),
      sequence: interaction.sequence ?? 0,
      truncated: false,
    }));
    return { rows: own, replies: inOrder<Reply>(replies) as [Reply, ...Reply[]] };
  });
}
