// Names subjects. A name is shown to everyone, so it never holds a word that only one user wrote.
import * as stopword from 'stopword';
import { z } from 'zod';
import { DATA_WARNING, frame } from '../../contract/framing.js';
import { ask } from '../../judges/llm/ask.js';
import type { LlmClient } from '../../judges/llm/client.js';
import { object, prose, TEXT } from '../../judges/llm/json-schema.js';
import { UsageError } from '../../platform/runtime/errors.js';
import { byGroup } from '../../platform/runtime/groups.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { OTHER } from '../figures/slice.js';
import { contentWords, withoutWords } from '../learning/words.js';
import type { Discovery } from './discoveries.js';
import { CHARS_AT_EACH_END, saysSomething, unmasked } from './requests.js';

const REQUESTS_OF_SUBJECTS = readQuery('pipeline/subjects/sql/requests-of-subjects');
const MAX_NAME_CHARS = 60;
const WORDS_IN_NAME = 3;
const EXAMPLES = 15;
/** Alerts wait for a discovery, so it does not wait for a judge that is down. */
const JUDGE_TIMEOUT_MS = 120_000;

const SYSTEM =
  'These requests to an assistant are about one subject. Name it in one to four words that complete "questions about …", ' +
  'in the language of the requests, and in lower case except for proper names. The name must tell it from the other subjects. ' +
  `Leave out every name, number and detail of a single request. ${DATA_WARNING}`;

const segmenter = new Intl.Segmenter(undefined, { granularity: 'word' });
const { deu, fra, spa, por, ita, nld, rus, jpn, zho } = stopword;
const FOREIGN_FILLER = [deu, fra, spa, por, ita, nld, rus, jpn, zho].map((words) => new Set(words));
const FILLER = new Set(
  `able already also any anything anymore back cant could didnt doesnt don done dont else get gets getting give go going gone got happen
   happened hasnt havent id ill isnt its ive know let like long look looks make may might possible put say says see seems shall show showing something
   us still take tell thing think tried try trying use used using wanna want wanted wasnt way went whats wont work would yet`.split(
    /\s+/,
  ),
);

interface Written {
  subject: string;
  user: string;
  text: string;
}

/** What the users of one app wrote. */
class Vocabulary {
  /** The words of each request, in order, with an empty one in place of a word that says nothing. */
  readonly #words = new Map<Written, string[]>();
  readonly #users = new Map<string, Set<string>>();
  /** The stems that only one user wrote. */
  readonly personal = new Set<string>();

  constructor(readonly requests: readonly Written[]) {
    const usersOfStem = new Map<string, Set<string>>();
    const count = (users: Map<string, Set<string>>, key: string, user: string): unknown =>
      users.set(key, (users.get(key) ?? new Set<string>()).add(user));
    for (const request of requests) {
      const words = wordsOf(request.text);
      for (const word of words) count(this.#users, word, request.user);
      for (const stem of contentWords(request.text)) count(usersOfStem, stem, request.user);
      // A list of stop words applies only to a text in its language, since "chat" or "care" is one in some language.
      const filler = FOREIGN_FILLER.filter(
        (list) => words.filter((word) => list.has(word)).length * 4 >= words.length,
      );
      // "up" completes a verb, as in "top up" or "sign up".
      const isTelling = (word: string): boolean =>
        word.length > 1 &&
        !/\d/.test(word) &&
        (word === 'up' || saysSomething(word)) &&
        !FILLER.has(word.replace(/['’]/g, '')) &&
        !filler.some((list) => list.has(word));
      this.#words.set(
        request,
        words.map((word) => (isTelling(word) ? word : '')),
      );
    }
    for (const [stem, users] of usersOfStem) if (users.size < 2) this.personal.add(stem);
  }

  usersOf(word: string): number {
    return this.#users.get(word)?.size ?? 0;
  }

  isShared(name: string): boolean {
    return (
      withoutWords(name, this.personal) === name && wordsOf(name).every((word) => this.usersOf(word) !== 1)
    );
  }

  /** The words that are commonest in the subject and rarest outside it. Two that mostly stand together stay so. */
  nameOf(subject: string, taken: ReadonlySet<string>): string {
    const texts = (isOwn: boolean): string[][] =>
      this.requests
        .filter((one) => (one.subject === subject) === isOwn)
        .map((one) => this.#words.get(one) ?? []);
    const [own, others] = [texts(true), texts(false)];
    const [inOwn, inOthers] = [sharesIn(own), sharesIn(others)];
    const ranked = [...inOwn]
      .filter(([word]) => word !== '' && this.usersOf(word) > 1)
      .map(([word, share]) => ({
        word,
        merit: share * Math.log((share + 0.01) / ((inOthers.get(word) ?? 0) + 0.01)),
      }))
      .sort((a, b) => b.merit - a.merit || (a.word < b.word ? -1 : 1));
    const distinct = byGroup(ranked, ({ word }) => contentWords(word).join()).flatMap((forms) =>
      forms.slice(0, 1),
    );
    const telling = distinct.filter(({ merit }) => merit >= (ranked[0]?.merit ?? 0) / 5).length;
    const follows = (a: string, b: string): boolean =>
      own.filter((words) => words.some((word, at) => word === a && words[at + 1] === b)).length >=
      (own.length * Math.min(inOwn.get(a) ?? 0, inOwn.get(b) ?? 0)) / 2;

    for (
      let length = Math.min(WORDS_IN_NAME, telling);
      length > 0 && length <= Math.min(distinct.length, 2 * WORDS_IN_NAME);
      length++
    ) {
      const phrases: string[][] = [];
      for (const { word } of distinct.slice(0, length)) {
        const [before, after] = [
          phrases.find((one) => follows(one.at(-1) ?? '', word)),
          phrases.find(([one = '']) => follows(word, one)),
        ];
        if (before) before.push(word);
        else if (after) after.unshift(word);
        else phrases.push([word]);
      }
      const name = phrases
        .filter((words) => words[0] !== 'up')
        .map((words) => words.join(' '))
        .join(', ');
      if (name !== '' && !taken.has(name) && name.length <= MAX_NAME_CHARS) return name;
    }
    return subject;
  }
}

function wordsOf(text: string): string[] {
  return Array.from(segmenter.segment(unmasked(text).toLowerCase())).flatMap(({ segment, isWordLike }) =>
    isWordLike ? segment : [],
  );
}

/** The share of the texts that have each word. */
function sharesIn(texts: readonly string[][]): Map<string, number> {
  const shares = new Map<string, number>();
  for (const words of texts)
    for (const word of new Set(words)) shares.set(word, (shares.get(word) ?? 0) + 1 / texts.length);
  return shares;
}

async function vocabularyOf(store: Store, app: string, first: string): Promise<Vocabulary> {
  return new Vocabulary(
    await store.rows<Written>(REQUESTS_OF_SUBJECTS, { app, first, chars: CHARS_AT_EACH_END }),
  );
}

interface Name {
  app: string;
  subject: string;
  name: string;
}

/** Names those of a discovery's subjects that have no name. Until it has one, a subject is called by its id. */
export async function nameSubjects(
  { store, llm, signal }: { store: Store; llm: LlmClient | undefined; signal: AbortSignal },
  { app, subjects, first_week }: Discovery,
): Promise<void> {
  const known = await store.rows<Name>(
    'SELECT * FROM subjects WHERE app = {app:String} AND (name != subject OR name = {other:String})',
    { app, other: OTHER },
  );
  const unnamed = [...new Set([...subjects, OTHER])].filter(
    (subject) => !known.some((one) => one.subject === subject),
  );
  if (unnamed.length === 0) return;
  const vocabulary = await vocabularyOf(store, app, first_week);
  const taken = new Set([OTHER, ...known.map(({ name }) => name)]);
  const patience = AbortSignal.any([signal, AbortSignal.timeout(JUDGE_TIMEOUT_MS)]);
  for (const subject of unnamed) {
    const asked =
      llm && subject !== OTHER ? await askForName(llm, vocabulary, subject, taken, patience) : undefined;
    signal.throwIfAborted();
    const name = subject === OTHER ? OTHER : (asked ?? vocabulary.nameOf(subject, taken));
    taken.add(name);
    await store.insert('subject_names', [{ app, subject, name }]);
  }
}

async function askForName(
  llm: LlmClient,
  vocabulary: Vocabulary,
  subject: string,
  taken: ReadonlySet<string>,
  signal: AbortSignal,
): Promise<string | undefined> {
  const examples = new Set(
    vocabulary.requests
      .filter((one) => one.subject === subject)
      .map(({ text }) => withoutWords(text, vocabulary.personal)),
  );
  const request = {
    system: SYSTEM,
    user: frame([
      ...[...examples].slice(0, EXAMPLES).map((text) => ['request', text] as const),
      ['other-subjects', [...taken].join('\n')],
    ]),
    schema: object({ reasoning: TEXT, name: TEXT }),
    maxTokens: 1000,
    logprobs: false,
  };
  const answer = z.object({ name: prose(MAX_NAME_CHARS).refine(Boolean) });
  const outcome = await ask(llm, { request: () => request, answer, priority: 'background' }, signal).catch(
    (error: unknown) => {
      if (!signal.aborted) throw error;
    },
  );
  const name =
    outcome?.kind === 'answered' ? outcome.answer.name.replace(/\s+/g, ' ').replace(/\.$/, '') : undefined;
  return name !== undefined && vocabulary.isShared(name) && !taken.has(name) ? name : undefined;
}

/**
 * Replaces each name that holds a word of this user's, if without that user fewer than two have written it. Where their
 * request has expired, any word of its subject's name may be theirs. Their erasure must have begun.
 */
export async function removeNamesOf(store: Store, userHash: string): Promise<void> {
  const requests = await store.rows<{ app: string; subject: string; text: string | null }>(
    `WITH own AS (SELECT toDate(occurred_at) AS day, app, event_id, subject FROM session_subjects WHERE SHA256(user_id) = unhex({userHash:String}))
     SELECT app, subject, text FROM own LEFT JOIN (
       SELECT toDate(occurred_at) AS day, app, event_id, input_text AS text FROM reflection_rows
       WHERE (toDate(occurred_at), app, event_id) IN (SELECT day, app, event_id FROM own)) AS texts USING (day, app, event_id)`,
    { userHash },
  );
  for (const ofApp of byGroup(requests, ({ app }) => app)) {
    const app = ofApp[0]?.app ?? '';
    const stems = new Set(ofApp.flatMap(({ text }) => contentWords(text ?? '')));
    const expired = new Set(
      ofApp.flatMap(({ subject, text }) => (text === null && subject !== OTHER ? subject : [])),
    );
    const mayBeTheirs = (subject: string, words: string): boolean =>
      expired.has(subject) || withoutWords(words, stems) !== words;
    const names = await store.rows<Name & { by_person: number }>(
      'SELECT * FROM subject_names FINAL WHERE app = {app:String}',
      { app },
    );
    const touched = names.filter(({ subject, name, by_person }) => !by_person && mayBeTheirs(subject, name));
    const vocabulary = touched.length > 0 ? await vocabularyOf(store, app, '2000-01-01') : new Vocabulary([]);
    const taken = new Set(names.map(({ name }) => name));
    for (const { subject, name } of touched) {
      if (wordsOf(name).every((word) => vocabulary.usersOf(word) > 1 || !mayBeTheirs(subject, word)))
        continue;
      const renamed = vocabulary.nameOf(subject, taken);
      taken.add(renamed);
      await store.mutate(
        'subject_names',
        'UPDATE name = {renamed:String}',
        'app = {app:String} AND subject = {subject:String} AND NOT by_person',
        { app, subject, renamed },
      );
    }
  }
}

/** Gives a subject a name that no discovery changes. */
export async function renameSubject(store: Store, id: string, given: string): Promise<Name> {
  const name = given.trim().replace(/\s+/g, ' ').toWellFormed();
  if (name === '' || name.length > MAX_NAME_CHARS)
    throw new UsageError(`A name must have 1 to ${MAX_NAME_CHARS} characters.`);
  if (id === OTHER)
    throw new UsageError(`${OTHER} holds the requests that fit no subject, and cannot be renamed.`);
  const [found] = await store.rows<Name>('SELECT * FROM subjects WHERE subject = {id:String}', { id });
  if (!found) throw new UsageError(`No subject has the id ${id}. \`afterthought subjects\` lists them.`);
  const [rival] = await store.rows<Name>(
    'SELECT * FROM subjects WHERE app = {app:String} AND lowerUTF8(name) = lowerUTF8({name:String}) AND subject != {subject:String}',
    { ...found, name },
  );
  if (rival) throw new UsageError(`The subject ${rival.subject} of ${rival.app} already has that name.`);
  await store.insert('subject_names', [{ ...found, name, by_person: 1 }]);
  // The earlier name must not stay on disk, where forgetting a user would no longer look for it.
  await store.mutate('subject_names', 'DELETE', 'subject = {id:String} AND name != {name:String}', {
    id,
    name,
  });
  return { ...found, name };
}
