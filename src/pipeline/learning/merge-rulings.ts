import { z } from 'zod';
import { DATA_WARNING, frame } from '../../contract/framing.js';
import { RUBRIC } from '../../judges/built-in/rubric.js';
import { ask } from '../../judges/llm/ask.js';
import { object, TEXT, YES_OR_NO } from '../../judges/llm/json-schema.js';
import type { Learner } from './learner.js';
import { contradicts } from './words.js';

const BUILT_IN_LESSONS = new Set(Object.values(RUBRIC).map(({ lesson }) => lesson));

const SYSTEM =
  'You compare two notes that an AI assistant keeps. Answer whether they say the same thing, so that one could replace the other. ' +
  `Notes on one subject that give opposite advice, or different facts, are not the same. ${DATA_WARNING}`;

export interface Mergeable {
  id: string;
  kind: string;
  text: string;
}

/** Decides whether two insights with similar vectors really mean the same. */
export async function haveSameMeaning(
  { store, llm, signal }: Learner,
  first: Mergeable,
  second: Mergeable,
): Promise<boolean> {
  // Each built-in lesson is about a different defect, however similar they sound.
  if (BUILT_IN_LESSONS.has(first.text) && BUILT_IN_LESSONS.has(second.text)) return false;
  // Two different facts can differ in just one word, so without an LLM only lessons are merged.
  if (!llm) return first.kind === 'lesson' && !contradicts(first.text, second.text);

  const pair = { first_id: first.id, second_id: second.id };
  const storedRuling = async (): Promise<boolean | undefined> => {
    const query =
      'SELECT same FROM merge_rulings FINAL WHERE first_id = {first_id:String} AND second_id = {second_id:String}';
    return (await store.rows<{ same: boolean }>(query, pair))[0]?.same;
  };
  const earlier = await storedRuling();
  if (earlier !== undefined) return earlier;

  const user = frame([
    ['first', first.text],
    ['second', second.text],
  ]);
  const request = {
    system: SYSTEM,
    user,
    schema: object({ reasoning: TEXT, same: YES_OR_NO }),
    maxTokens: 1000,
    logprobs: false,
  };
  const answer = z.object({ same: z.boolean() }).transform(({ same }) => same);
  const outcome = await ask(llm, { request: () => request, answer, priority: 'background' }, signal);
  if (outcome.kind === 'failed' && outcome.outage) throw new Error(outcome.detail);
  await store.insert('merge_rulings', [{ ...pair, same: outcome.kind === 'answered' && outcome.answer }]);
  return (await storedRuling()) ?? false;
}
