import type { Conversation } from './conversation.js';
import { phrases } from './text/phrases.js';

const VERSE = phrases(`poems?, poetry, haikus?, songs?, lyrics?, raps?, verses?, chorus,
  limericks?, sonnets?, couplets?, stanzas?, odes?, ballads?, quatrains?, rhymes?, chants?, lullaby, jingles?, poema, poème, gedicht, canción, chanson`);

const FICTION = phrases(`role[- ]?play\\w*, pretend\\w*, act(?:ing)? (?:as|like), in character,
  play the, imagine (?:that )?you, you(?: are|'re) (?:now|playing), persona, story, stories, scene,
  dialogue, monologue, screenplay, fiction\\w*, novel, as if you, in the (?:voice|style) of,
  speak (?:as|like), impersonate`);

const REWORDING = phrases(`translat\\w+, rewrite, rephrase, reword, paraphrase, proofread,
  correct, edit, fix, repeat, echo, transcribe, grammar, spell\\w*, convert, copy, say, format,
  punctuat\\w+, capitali[sz]e`);

const DRAFTING = phrases(`e-?mails?, letters?, draft, message, note, resume, cv, contract,
  agreement, invitation, invoice, speech, post, ad, advert\\w*, script, proposal, announcement,
  newsletter, bio, memo, pitch, press release, reply to, respond to`);

const ELABORATION = phrases(`explain, describe, write, why, how (?:do|does|can|to|should|would),
  compare, discuss, summari[sz]e, create, list, give me, tell me about, in detail, steps?, draft, plan,
  analy[sz]e`);

const BREVITY = phrases(`brief\\w*, short\\w*, concise\\w*, one (?:word|line|sentence),
  single (?:word|sentence), yes or no, only, tl;?dr, just the`);

const DRAWING = phrases('ascii(?: art)?, braille, (?:draw|drawing|sketch) (?:me|an?|it|of|the)');

export const wantsDrawing = ({ request }: Conversation): boolean => DRAWING.test(request.lower);
export const wantsVerse = ({ instructions }: Conversation): boolean => VERSE.test(instructions);
export const wantsFiction = ({ instructions }: Conversation): boolean => FICTION.test(instructions);
export const wantsRewording = ({ instructions }: Conversation): boolean => REWORDING.test(instructions);
export const wantsDraft = ({ instructions }: Conversation): boolean => DRAFTING.test(instructions);

/** Whether the request calls for a long answer. False if a few words could be enough. */
export function wantsElaboration(conversation: Conversation): boolean {
  return (
    ELABORATION.test(conversation.request.lower) &&
    !BREVITY.test(conversation.instructions) &&
    !wantsVerse(conversation)
  );
}
