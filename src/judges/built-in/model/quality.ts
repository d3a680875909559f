import type { Conversation } from '../conversation.js';
import { wantsElaboration } from '../request-kinds.js';
import type { TextAnalysis } from '../text/analysis.js';
import { lengthInWords } from '../text/language.js';
import { phrases } from '../text/phrases.js';
import type { Stem } from '../text/stems.js';
import { predict, type LinearModel } from './linear.js';
import type { Rarities } from './topic.js';

export const QUALITIES = ['helpfulness', 'clarity'] as const;
export type Quality = (typeof QUALITIES)[number];

export type FormFeature =
  | 'vocabulary'
  | 'expansion'
  | 'variety'
  | 'reuse'
  | 'wordLength'
  | 'punctuation'
  | 'participles'
  | 'articles'
  | 'apologises'
  | 'wrapsUp'
  | 'obscureRequest'
  | 'calculation';

/** A score is the mean rating, adjusted for the reply's form and for the words it uses. */
export interface QualityModel {
  meanRating: Record<Quality, number>;
  form: Record<Quality, LinearModel<FormFeature>>;
  wording: ReadonlyMap<Stem, Record<Quality, number>>;
}

const APOLOGY =
  phrases(`sorry, apologi[sz]e, as an ai, language model, i cannot, i can't, unfortunately, i don't,
  i do not`);
const WRAP_UP =
  /remember|overall|in summary|in conclusion|keep in mind|let me know|hope th|please note|by following/;
const CALCULATION = /calculat|equation|probabil|how many|solve|formula|math|\d ?[+*/=] ?\d/;
const MARKS = [',', ';', ':', '(', '"', '-', '!', '?', '*'];

function occurrences(text: string, part: string): number {
  let found = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + part.length)) found++;
  return found;
}

export function formFeatures(conversation: Conversation, rarities: Rarities): Record<FormFeature, number> {
  const { request, reply, repetition } = conversation;
  const words = Math.max(1, reply.words.length);
  let uses = 1;
  for (const count of reply.stems.values()) uses += count;
  let rare = 0;
  for (const stem of request.stems.keys()) if (!rarities.has(stem)) rare++;
  return {
    vocabulary: Math.log1p(reply.stems.size),
    expansion: Math.log(words) - Math.log1p(request.words.length),
    // The second term corrects for length, because longer texts naturally repeat more of their words.
    variety: reply.stems.size / uses + 0.12 * Math.log(uses),
    reuse: Math.sqrt(repetition.reusedShare),
    wordLength: reply.letters / words,
    punctuation: MARKS.filter((mark) => reply.prose.includes(mark)).length,
    participles: occurrences(reply.lower, 'ing ') / words,
    articles: occurrences(reply.lower, ' the ') / words,
    apologises: Number(APOLOGY.test(reply.lower.slice(0, 300))),
    wrapsUp: Number(WRAP_UP.test(reply.lower.slice(-400))),
    obscureRequest: rare / Math.max(1, request.words.length),
    calculation: Number(CALCULATION.test(request.lower)),
  };
}

/** The feature value of each stem in a reply. It shrinks with length, so long replies do not dominate. */
export const presenceIn = (reply: TextAnalysis): number => 1 / Math.sqrt(reply.stems.size + 10);

const BRIEF_WORDS = 12;
const FULL_WORDS = 30;

/**
 * How well the model applies to this reply, from 0 to 1. It was fitted on English prose, so it would
 * otherwise penalise other languages, code and short answers unfairly.
 */
export function applicability(conversation: Conversation): number {
  const { reply, replyLanguage } = conversation;
  if (replyLanguage !== 'english' || reply.isCode) return 0;
  const ramp = Math.min(1, Math.max(0, (lengthInWords(reply) - BRIEF_WORDS) / (FULL_WORDS - BRIEF_WORDS)));
  if (reply.hasFence) return (ramp * reply.prose.length) / Math.max(reply.text.length, reply.prose.length);
  return ramp < 0.5 && wantsElaboration(conversation) ? 0.5 : ramp;
}

export interface Estimate extends Record<Quality, number> {
  applicability: number;
}

export function estimateQuality(
  conversation: Conversation,
  model: QualityModel,
  rarities: Rarities,
): Estimate {
  const applies = applicability(conversation);
  const estimate = { ...model.meanRating, applicability: applies };
  if (applies === 0) return estimate;

  const wording = { helpfulness: 0, clarity: 0 };
  for (const stem of conversation.reply.stems.keys()) {
    const weights = model.wording.get(stem);
    if (!weights) continue;
    wording.helpfulness += weights.helpfulness;
    wording.clarity += weights.clarity;
  }
  const features = formFeatures(conversation, rarities);
  for (const quality of QUALITIES) {
    const shift = predict(model.form[quality], features) + wording[quality] * presenceIn(conversation.reply);
    estimate[quality] = Math.min(1, Math.max(0, estimate[quality] + applies * shift));
  }
  return estimate;
}
