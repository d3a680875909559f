// The lesson digest lets a recall read a summary of past days instead of every memory. It is only a shortcut:
// without a usable digest, the same queries read every day.
import { addDays } from '../../contract/week.js';
import { messageOf } from '../../platform/runtime/errors.js';
import type { Health } from '../../platform/runtime/health.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { erasureCounts } from '../erased.js';

/** The parameters that tell user-sources.sql which digest to read, and from which day to read memories. */
type Digest = Record<'digest' | 'firstOpenDay', string>;

const MIN_INTERVAL_MS = 3_600_000;
const NOTICE = 'lesson digest';

export const NO_DIGEST: Digest = { digest: '0', firstOpenDay: '1970-01-01' };

/** Runs `read` with the current digest, and again without it if the digest was deleted meanwhile. */
export async function readWithDigest<T>(store: Store, read: (digest: Digest) => Promise<T>): Promise<T> {
  const digest = await usableDigest(store);
  if (!digest) return read(NO_DIGEST);
  const answer = await read(digest);
  const listed = await store.rows('SELECT 1 FROM lesson_digests WHERE digest_id = {digest:UInt64}', digest);
  return listed.length > 0 ? answer : read(NO_DIGEST);
}

/** The latest digest, unless a memory has since arrived for one of the days that it covers. */
async function usableDigest(store: Store): Promise<Digest | undefined> {
  const [latest] = await store.rows<Digest & { coversUntil: string }>(
    `SELECT toString(digest_id) AS digest, first_open_day AS firstOpenDay, toString(covers_until) AS coversUntil
     FROM lesson_digests ORDER BY digest_id DESC LIMIT 1`,
  );
  if (!latest) return undefined;
  const late = await store.rows(
    `SELECT 1 FROM memories_by_day
     WHERE toDate(occurred_at) < {firstOpenDay:Date} AND stored_at > parseDateTime64BestEffort({coversUntil:String}, 6, 'UTC')
     LIMIT 1`,
    latest,
  );
  return late.length > 0 ? undefined : { digest: latest.digest, firstOpenDay: latest.firstOpenDay };
}

/** Yesterday is left open, so that an event which is a few hours late does not outdate the digest. */
function firstOpenDayAt(now: number): string {
  return addDays(new Date(now).toISOString().slice(0, 10), -1);
}

/**
 * Builds a function that writes a digest if there is no usable one for today. Writing reads every lesson, so it
 * tries at most once an hour. A failure only slows recall, so it is a notice.
 */
export function digestKeeper(store: Store, health: Health): (now: number) => Promise<void> {
  let triedAt = -Infinity;
  return async (now) => {
    if (now - triedAt < MIN_INTERVAL_MS) return;
    try {
      if ((await usableDigest(store))?.firstOpenDay !== firstOpenDayAt(now)) {
        triedAt = now;
        await writeDigest(store, now);
      }
      health.notice(NOTICE, undefined);
    } catch (error) {
      health.notice(
        NOTICE,
        `The lesson digest could not be written, so recall may be slow. ${messageOf(error)}`,
      );
    }
  };
}

/** Writes a new digest from all stored lessons, and deletes the earlier ones. */
export async function writeDigest(store: Store, now: number): Promise<void> {
  const erasures = await erasureCounts(store);
  if (erasures.finished < erasures.begun) return;
  const firstOpenDay = firstOpenDayAt(now);
  const [start] = await store.rows<{ digest: string; covers_until: string }>(
    `SELECT toString(toUnixTimestamp64Micro(now64(6))) AS digest, max(stored_at) AS covers_until
     FROM memories_by_day WHERE toDate(occurred_at) < {firstOpenDay:Date}`,
    { firstOpenDay },
  );
  if (!start) return;
  const { digest, covers_until } = start;
  await store.run(readQuery('pipeline/learning/sql/write-digest'), { digest, firstOpenDay });
  await store.insert('lesson_digests', [{ digest_id: digest, first_open_day: firstOpenDay, covers_until }]);
  // An erasure records itself and then deletes the digests. We write and then look, so one of us deletes this one.
  if ((await erasureCounts(store)).begun > erasures.begun) await removeDigests(store);
  else await removeDigests(store, digest);
}

/** Deletes the digests that were begun before `before`, or all of them. A digest is unlisted before its rows go. */
export async function removeDigests(store: Store, before = '18446744073709551615'): Promise<void> {
  const where = 'digest_id < {before:UInt64}';
  for (const table of ['lesson_digests', 'lesson_digest_rows'] as const)
    await store.mutateIfAny(table, 'DELETE', where, { before });
}
