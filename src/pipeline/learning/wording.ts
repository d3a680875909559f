import { z } from 'zod';
import { DATA_WARNING, frame } from '../../contract/framing.js';
import { userHash } from '../../contract/ids.js';
import { MAX_SUMMARY_CHARS } from '../../contract/verdict.js';
import { ask } from '../../judges/llm/ask.js';
import { object, prose, TEXT } from '../../judges/llm/json-schema.js';
import { readQuery } from '../../platform/store/sql.js';
import { withoutErased, writeUnlessErased } from '../erased.js';
import { removeWordings } from './clean-up.js';
import type { Learner } from './learner.js';
import { contentWords, withoutWords } from './words.js';

export const MIN_USERS_TO_SHARE = 3;
const NOTES_SHOWN = 12;

const SYSTEM =
  'These notes of an AI assistant say the same thing. Word them as one sentence of at most 200 characters. ' +
  `Keep only what they have in common, and leave out every name, number and detail of a single note. ${DATA_WARNING}`;

interface InsightToWord {
  insight_id: string;
  basis: string;
  /** Oldest first, each with a few of its users. */
  phrases: { text: string; users: string[] }[];
}

interface Wording {
  insight_id: string;
  basis: string;
  wording: string;
  public: boolean;
  /** The users whose words it may hold. Only their hashes are stored. */
  users: string[];
}

/**
 * Writes a summary for each merged insight whose phrases have changed. Without an LLM, it does so only for
 * insights that will be shared, because each original phrase may contain a user's private details.
 */
export async function wordInsights(learner: Pick<Learner, 'store' | 'llm' | 'signal'>): Promise<void> {
  const { store, llm } = learner;
  const unworded = await store.rows<InsightToWord>(readQuery('pipeline/learning/sql/insights-to-word'), {
    author: llm ? 'llm' : 'plain',
    minUsers: MIN_USERS_TO_SHARE,
  });
  const save = (wordings: Wording[]): Promise<boolean> =>
    writeUnlessErased(
      store,
      wordings,
      (kept) =>
        store.insert(
          'insight_wordings',
          kept.map(({ users, ...row }) => ({ ...row, user_hashes: users.map(userHash) })),
        ),
      (erased) => removeWordings(store, erased),
    );
  const rows: Wording[] = [];
  for (const { insight_id, basis, phrases } of unworded) {
    const users = [...new Set(phrases.flatMap((phrase) => phrase.users))];
    // The text of a user who was erased during this run must not be sent to the LLM.
    if (llm && (await withoutErased(store, [{ users }])).length === 0) continue;
    const isPublic = users.length >= MIN_USERS_TO_SHARE;
    const personal = isPublic ? wordsUniqueToOneUser(phrases) : new Set<string>();
    const personalIn = (text: string): number =>
      contentWords(text).filter((word) => personal.has(word)).length;
    const texts = phrases.map(({ text }) => text);
    const draft =
      (await askForWording(learner, texts, personal)) ??
      texts.reduce((best, text) => (personalIn(text) < personalIn(best) ? text : best));
    rows.push({ insight_id, basis, wording: withoutWords(draft, personal), public: isPublic, users });
    // An LLM's wording costs money, so it is stored at once in case a later call fails.
    if (llm) await save(rows.splice(0));
  }
  await save(rows);
}

function wordsUniqueToOneUser(phrases: InsightToWord['phrases']): Set<string> {
  const usersOf = new Map<string, Set<string>>();
  for (const { text, users } of phrases) {
    for (const word of contentWords(text))
      usersOf.set(word, new Set([...(usersOf.get(word) ?? []), ...users].slice(0, 2 + MIN_USERS_TO_SHARE)));
  }
  return new Set([...usersOf].filter(([, users]) => users.size < 2).map(([word]) => word));
}

/** Asks the LLM for a summary. If it contains words that would be masked as personal, asks once more. */
async function askForWording(
  { llm, signal }: Pick<Learner, 'llm' | 'signal'>,
  texts: string[],
  personal: ReadonlySet<string>,
): Promise<string | undefined> {
  if (!llm) return undefined;
  const notes = texts.slice(0, NOTES_SHOWN).map((text) => ['note', text] as const);
  const answer = z.object({ wording: prose(MAX_SUMMARY_CHARS).refine(Boolean) });
  let wording: string | undefined;
  for (const avoid of [[], [['word-stems-to-avoid', [...personal].slice(0, 200).join(', ')] as const]]) {
    const request = {
      system: SYSTEM,
      user: frame([...notes, ...avoid]),
      schema: object({ reasoning: TEXT, wording: TEXT }),
      maxTokens: 1000,
      logprobs: false,
    };
    const outcome = await ask(llm, { request: () => request, answer, priority: 'background' }, signal);
    if (outcome.kind === 'failed' && outcome.outage) throw new Error(outcome.detail);
    if (outcome.kind === 'failed') break;
    wording = outcome.answer.wording;
    if (withoutWords(wording, personal) === wording) break;
  }
  return wording;
}
