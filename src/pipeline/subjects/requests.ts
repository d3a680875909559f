// Which request stands for a session, and what of it is embedded.
import { clipEnd } from '../../contract/clip.js';
import { contentWords } from '../learning/words.js';

/** The question in a long request is at its start or its end, and a model reads little more than this. */
export const CHARS_AT_EACH_END = 400;

/** A request that has only these words says nothing about its subject. */
const COURTESIES = new Set(
  contentWords(
    `hi hello hey hiya yo greetings good morning afternoon evening day dear team support bot assistant anyone anybody
     everyone thanks thank thx cheers ok okay yes yeah yep nope sure great bye goodbye sorry excuse test start help
     need question quick ask something im ive doing today
     hallo guten tag morgen abend danke ja nein bitte hilfe servus moin bonjour bonsoir salut merci oui non aide
     hola buenos buenas días dias tardes noches gracias sí ayuda olá oi bom boa dia tarde noite obrigado obrigada sim não
     ciao buongiorno buonasera salve grazie hoi goedemorgen bedankt hej cześć dzień dobry merhaba selam
     привет здравствуйте добрый день спасибо مرحبا السلام عليكم شكرا नमस्ते
     你好 您好 谢谢 在吗 こんにちは こんばんは おはようございます ありがとうございます すみません 안녕하세요 감사합니다 สวัสดีครับ สวัสดีค่ะ`,
  ),
);

/** A request without our own masks, which would otherwise group all the requests that held a secret. */
export const unmasked = (request: string): string => request.replace(/\[REDACTED:[\w-]+\]/g, ' ');

/**
 * The text to embed, or undefined if the request says nothing, as "Hi" does. Every number becomes the same, so that
 * requests are not grouped by their order numbers.
 */
export function gistOf(request: string): string | undefined {
  const ends =
    request.length > 2 * CHARS_AT_EACH_END
      ? `${clipEnd(request, CHARS_AT_EACH_END)} ${request.slice(-CHARS_AT_EACH_END).toWellFormed()}`
      : request;
  const gist = unmasked(ends).replace(/\d+/g, '1').replace(/\s+/g, ' ').trim();
  return saysSomething(gist) ? gist : undefined;
}

export function saysSomething(text: string): boolean {
  return contentWords(text).some((word) => /\p{L}/u.test(word) && !COURTESIES.has(word));
}
