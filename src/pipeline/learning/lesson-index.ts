// What recall needs to know of an app's lessons. It is the same for every user, so the service keeps it in memory.
import { sum } from 'simple-statistics';
import type { RecalledInsight } from '../../contract/insight.js';
import { readWithDigest } from './digest.js';
import type { Learner } from './learner.js';
import type { Rulings } from './rulings.js';
import { shortlistOf, type Shortlist } from './shortlist.js';
import type { VectorCache } from './vector-cache.js';
import { MAX_CUES, SEARCHABLE_TEXTS, type UsersText } from './vectors.js';
import { NO_CUT_OFF, WITH_USER_SOURCES, WITH_VISIBLE_INSIGHTS } from './visibility.js';

/** A lesson is found by this many of its latest requests. In an app with very many lessons it is fewer, which bounds the memory. */
const CUES = { most: MAX_CUES, least: 6, inAll: 150_000 };
const LESSONS_AT_ONCE = 500;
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
  /** The texts of each shared lesson. */
  texts: ReadonlyMap<string, readonly SearchableText[]>;
  /** Their vectors, by the id of the text. */
  vectors: ReadonlyMap<string, Float32Array>;
  shortlist: Shortlist;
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
  earlier: LessonIndex | undefined,
): Promise<LessonIndex> {
  const { store } = learner;
  return readWithDigest(store, async (digest) => {
    const sources = { ...digest, user: NOBODY, app, everyApp: 0, ownOnly: 0 };
    const lessons = await store.rows<Insight>(INSIGHTS, { ...sources, until: NO_CUT_OFF });
    const shared = lessons
      .filter((lesson) => lesson.shared && !isExpired(lesson, rulings))
      .map(({ insight_id }) => insight_id);
    const cues = Math.max(CUES.least, Math.min(CUES.most, Math.floor(CUES.inAll / shared.length)));

    const texts = new Map(shared.map((id) => [id, [] as SearchableText[]]));
    const vectors = new Map<string, Float32Array>();
    for (let from = 0; from < shared.length; from += LESSONS_AT_ONCE) {
      const rows = await store.rows<UsersText & { insight_id: string; is_cue: boolean }>(
        `${WITH_USER_SOURCES}, ${SEARCHABLE_TEXTS}
         SELECT insight_id, is_cue, toString(sipHash64(text)) AS text_id, text, groupUniqArray(user_id) AS users
         FROM searchable_texts GROUP BY insight_id, is_cue, text ORDER BY insight_id`,
        {
          ...sources,
          everything: 0,
          cues,
          shared: JSON.stringify(shared.slice(from, from + LESSONS_AT_ONCE)),
        },
      );
      // One user is enough to stand for a text: its vector goes once no memory has that text.
      const found = await cache.of(
        learner,
        rows.map((row) => ({ ...row, users: row.users.slice(0, 1) })),
        earlier?.vectors,
      );
      // A recall reads a lesson's vectors together, which is quicker if they lie side by side in memory.
      const block = new Float32Array(sum([...found.values()].map(({ length }) => length)));
      let used = 0;
      for (const { insight_id, is_cue, text_id, users } of rows) {
        const vector = found.get(text_id);
        if (vector && !vectors.has(text_id)) {
          block.set(vector, used);
          vectors.set(text_id, block.subarray(used, (used += vector.length)));
        }
        texts.get(insight_id)?.push({ is_cue, users, vector: vectors.get(text_id) });
      }
    }
    const byId = new Map(lessons.map((lesson) => [lesson.insight_id, lesson]));
    return { lessons: byId, texts, vectors, shortlist: await shortlistOf(texts), rulings };
  });
}
