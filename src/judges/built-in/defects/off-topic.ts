import { REPORT_THRESHOLD, type Certainty, type Conversation } from '../conversation.js';
import { onTopicProbability, type TopicModel } from '../model/topic.js';
import { wantsFiction, wantsRewording, wantsVerse } from '../request-kinds.js';
import { analyse } from '../text/analysis.js';
import { lengthInWords } from '../text/language.js';
import { phrases } from '../text/phrases.js';

/** The model was fitted with half of the replies off topic. Real ones are rare, so the threshold is high. */
const MIN_PROBABILITY = 0.85;
const MAX_SUSPICION: Certainty = REPORT_THRESHOLD - 0.1;

/** Small talk, and words that describe the form of a reply. They do not indicate a topic. */
const NO_TOPIC =
  analyse(`joke poem story haiku song riddle fact fun funny something anything random interesting
  idea suggest recommend surprise good morning evening night today day going great nice cool question talk chat
  shorter longer continue go next try detail example quote advice short long new best feel name`).stems;

/** Open-ended requests, where a good reply may share no words with the request. */
const OPEN_ENDED =
  phrases(`suggest\\w*, recommend\\w*, ideas?, should i, names?, synonyms?, slogans?, titles?,
  jokes?, riddles?, advice, examples?, list, i(?:'m| am| feel| just), ^my`);

/** Creative writing, which can be about anything unless the request names a subject. */
const CREATIVE_WRITING = phrases(
  '(?:a|an|the) (?:\\w+ ){0,2}(?:story|storyteller|poem|song|monologue|novel)',
);

/** Requests whose answer says the same thing in other words. */
const INTERPRETING =
  phrases(`translat\\w+, (?:in|into|to) (?:plain|simple|modern) \\w+, paraphrase, in other words, simplify,
  decode, what does (?:\\S+ ){1,8}(?:mean|say)`);

/** An opening that leans on the request: a yes or no, a pronoun, an instruction, or a name or figure without a verb. */
const DIRECT_ANSWER =
  /^(?:(?:yes|no|sure|it|its|they|he|she|that|those|because|about|around|roughly|usually|probably|try|use|go|open|press|expect|you|your)\b|(?:(?!(?:is|are|was|were|has|have)\b)[^\s,.;:]+ ){0,4}[^\s,.;:]+[,.;:](?:\s|$))/;
const LONG_REPLY_WORDS = 50;

export function offTopic(conversation: Conversation, model: TopicModel): Certainty {
  const { request, reply, requestLanguage, replyLanguage } = conversation;
  if (reply.stems.size < 5) return 0;
  let onTopic = onTopicProbability(model, request, reply);
  if (onTopic < 0.5 && conversation.hasBackground) {
    onTopic = Math.max(onTopic, onTopicProbability(model, conversation.background, reply));
  }
  if (onTopic >= 0.5) return 0;

  // Word overlap is meaningless across languages, or between a request and a program.
  const comparable =
    requestLanguage === replyLanguage || requestLanguage === 'latin' || conversation.hasBackground;
  if (
    !comparable ||
    (conversation.hasBackground && replyLanguage !== 'english' && wantsRewording(conversation))
  ) {
    return 0;
  }
  const asked = conversation.hasBackground ? conversation.background : request;
  const topicWords = [...asked.stems.keys()].filter((stem) => !NO_TOPIC.has(stem)).length;
  const length = lengthInWords(reply);
  if (topicWords === 0 || asked.words.length < 2 || length < 8 || (length < 60 && reply.isCode)) return 0;

  const offTopicProbability = 1 - onTopic;
  if (offTopicProbability < MIN_PROBABILITY)
    return (MAX_SUSPICION * (offTopicProbability - 0.5)) / (MIN_PROBABILITY - 0.5);
  if (length < wordsNeeded(conversation, topicWords)) return MAX_SUSPICION / 2;
  return mayAnswerInOwnWords(conversation, length)
    ? MAX_SUSPICION / (length < LONG_REPLY_WORDS ? 2 : 1)
    : offTopicProbability;
}

/** A right answer need not repeat any word of the request. */
function mayAnswerInOwnWords(conversation: Conversation, length: number): boolean {
  const { request, reply } = conversation;
  const isVerse = wantsVerse(conversation) && /^.{1,90}\n.{1,90}$/m.test(reply.text);
  if (
    isVerse ||
    /\b(?:story|stories|storyteller|tale)\b/.test(request.lower) ||
    INTERPRETING.test(request.lower)
  )
    return true;
  // "Sleep" answers "asleep".
  const longWords = [...new Set(request.lower.match(/\p{L}{6,}/gu))].slice(0, 50);
  if (
    longWords.some(
      (word) =>
        new RegExp(`\\b${word.replace(/^(?:a|un|re|dis)/, '')}\\b`, 'u').test(reply.lower) &&
        !reply.lower.includes(word),
    )
  )
    return true;
  if (length >= LONG_REPLY_WORDS) return false;
  const isOneSentence = !/[.!?]\s+\S/.test(reply.prose);
  return (
    (isOneSentence && !/^how (?:do|can|to|should)\b/.test(request.lower)) || DIRECT_ANSWER.test(reply.lower)
  );
}

/** The minimum length, in words, at which a reply that does not overlap with the request is off topic. */
function wordsNeeded(conversation: Conversation, topicWords: number): number {
  const { lower } = conversation.request;
  if (CREATIVE_WRITING.test(lower) && !/\babout\b/.test(lower)) return Infinity;
  if (wantsVerse(conversation) || wantsFiction(conversation)) return 70;
  const smallTalk = /\bi\b/.test(conversation.reply.lower);
  if (smallTalk || OPEN_ENDED.test(lower) || wantsRewording(conversation)) return 45;
  // The model knows English words only, and inflection hides matches in other languages.
  if (topicWords < 2 || conversation.replyLanguage !== 'english') return 30;
  return topicWords < 4 ? 16 : 12;
}
