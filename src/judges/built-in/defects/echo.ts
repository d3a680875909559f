import type { Certainty, Conversation } from '../conversation.js';
import { wantsRewording } from '../request-kinds.js';

/** Shorter requests are ignored, because it is normal to repeat a greeting word for word. */
const MIN_WORDS = 5;

export function echoedRequest(conversation: Conversation): Certainty {
  const { request, reply } = conversation;
  const same =
    request.words.length >= MIN_WORDS &&
    reply.words.length === request.words.length &&
    !reply.hasFence &&
    reply.words.every((word, at) => word === request.words[at]);
  return same && !wantsRewording(conversation) ? 0.9 : 0;
}
