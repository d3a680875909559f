// What recall needs to know of an app's lessons. It is the same for every user, so the service keeps it in memory.
import type { RecalledInsight } from '../../contract/insight.js';
import { readWithDigest } from './digest.js';
import type { Learner } from './learner.js';
import type { Rulings } from './rulings.js';
import type { VectorCache } from './vector-cache.js';
import { SEARCHABLE_TEXTS, type UsersText } from './vectors.js';
import { NO_CUT_OFF, WITH_USER_SOURCES, WITH_VISIBLE_INSIGHTS } from './visibility.js';

/** Only this many of the best-supported shared lessons are searched, which bounds the time of a search. */
const MAX_SHARED = 2500;
/** This id is never in `memories_by_user`, so reading as this user gives only what is common to all. */
const NOBODY = 'anonymous';

export interface Insight extends Omit<RecalledInsight, 'summary' | 'relevance'> {
  shared: boolean;
  /** Set if one user alone supports it. */
  only_user: string | null;
  common_wording: string;
  expires_at: string | null;
}

export const INSIGHTS = `${WITH_VISIBLE_INSIGHTS} SELECT insight_id, kind, tier, confidence, support, shared, only_user, common_wording, expires_at
  FROM visible_insights ORDER BY support DESC, insight_id`;

export interface SearchableText {
  is_cue: boolean;
  vector: Float32Array | undefined;
  users: readonly string[];
}

export interface LessonIndex {
  lessons: ReadonlyMap<string, Insight>;
  /** The texts of each shared lesson that is searched. */
  texts: ReadonlyMap<string, readonly SearchableText[]>;
  /** The rulings when it was built. A lesson that has since been merged is ruled on under another id. */
  rulings: Rulings;
}

export function isExpired({ insight_id, expires_at }: Insight, rulings: Rulings): boolean {
  return (
    expires_at !== null &&
    Date.parse(expires_at) <= Date.now() &&
    rulings.get(insight_id)?.state !== 'approved'
  );
}

export function buildLessonIndex(
  learner: Learner,
  app: string,
  rulings: Rulings,
  cache: VectorCache,
): Promise<LessonIndex> {
  const { store } = learner;
  return readWithDigest(store, async (digest) => {
    const sources = { ...digest, user: NOBODY, app, everyApp: 0, ownOnly: 0 };
    const lessons = await store.rows<Insight>(INSIGHTS, { ...sources, until: NO_CUT_OFF });
    const standing = (lesson: Insight): number =>
      ['approved', 'active', 'retired'].indexOf(rulings.get(lesson.insight_id)?.state ?? 'active');
    const searched = lessons
      .filter((lesson) => lesson.shared && !isExpired(lesson, rulings))
      .sort((a, b) => standing(a) - standing(b))
      .slice(0, MAX_SHARED);

    const rows =
      searched.length === 0
        ? []
        : await store.rows<UsersText & { insight_id: string; is_cue: boolean }>(
            `${WITH_USER_SOURCES}, ${SEARCHABLE_TEXTS}
             SELECT insight_id, is_cue, toString(sipHash64(text)) AS text_id, text, groupUniqArray(user_id) AS users
             FROM searchable_texts GROUP BY insight_id, is_cue, text`,
            {
              ...sources,
              everything: 0,
              shared: JSON.stringify(searched.map(({ insight_id }) => insight_id)),
            },
          );
    // One user is enough to stand for a text: its vector goes once no memory has that text.
    const vectors = await cache.of(
      learner,
      rows.map((row) => ({ ...row, users: row.users.slice(0, 1) })),
    );
    const texts = new Map(searched.map(({ insight_id }) => [insight_id, [] as SearchableText[]]));
    for (const { insight_id, is_cue, text_id, users } of rows)
      texts.get(insight_id)?.push({ is_cue, users, vector: vectors.get(text_id) });
    return { lessons: new Map(lessons.map((lesson) => [lesson.insight_id, lesson])), texts, rulings };
  });
}
