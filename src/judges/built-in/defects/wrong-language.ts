import type { Certainty, Conversation } from '../conversation.js';
import { analyse, type TextAnalysis } from '../text/analysis.js';
import { evidenceFor, isLatinLanguage, languageOf, lengthInWords, type Language } from '../text/language.js';
import { oneOf } from '../text/phrases.js';

const names = (list: string): RegExp => new RegExp(oneOf(list));

const ANY_LANGUAGE = names(`translat, tradu[cizk], übersetz, vertaal, tłumacz, перев[ео], 翻译, 翻譯,
  翻訳, 번역, ترجم, अनुवाद, how (?:do|would) (?:you|i) say,
  (?:another|other|different|foreign|any) languages?, "locale", "lang(?:uage)?",
  \\b(?:in|into) latin\\b, lorem ipsum, locali[sz], \\bi18n\\b, subtitles?\\b`);

/** A language's code, as in "EN to FR" or "pt-BR". */
const CODE = '(?:EN|FR|DE|ES|PT|IT|NL|PL|SV|RU|UK|TR|JA|ZH|KO|AR)';
const LANGUAGE_CODE = new RegExp(
  `\\b(?:(?:[Tt]o|[Ii]nto|[Ii]n) ${CODE}|[a-z]{2}[-_][A-Z]{2})\\b|\\b${CODE} ?(?:->|→|>|-|/) ?${CODE}\\b`,
);
const LOWER_CASE_CODES =
  /\b(?:en|fr|de|es|pt|it) ?(?:to|->|→|>) ?(?:en|fr|de|es|pt|it|nl|ru|ja|zh)\b|\b(?:pt-br|es-mx|fr-ca|zh-cn)\b/;

/** These languages are not detected reliably, so a request that names one allows any Latin-script language. */
const LESSER_KNOWN = names(`dutch, polish\\b, swedish, danish, norwegian, finnish, czech, slovak,
  romanian, hungarian, turkish, indonesian, malay\\b, vietnamese, swahili, tagalog, filipino, catalan,
  galician, croatian, afrikaans, esperanto`);

/** The names by which a request may ask for each language. */
const NAMES: Partial<Record<Language, RegExp>> = {
  english: names(`english, ingl[eéê]s, anglais, englisch, engels, angielsk, ingilizce,
  inggris, tiếng anh, англ, αγγλικ, 英语, 英語, 英文, 英訳, 영어, نجليزي, انگلیسی, אנגלית, अंग्रे, อังกฤษ`),
  spanish: names(
    'spanish, espa[nñg]+h?ol, spanisch, spagnolo, castellano, испанск, 西班牙, スペイン, 스페인',
  ),
  french: names('french, fran[cç][aeéê]i?s, französisch, французск, 法语, 法文, フランス, 프랑스'),
  german: names('german, deutsch, alem[aáã], allemand, tedesco, немецк, 德语, 德文, ドイツ, 독일'),
  portuguese: names('portug, brazilian, 葡萄牙, ポルトガル'),
  italian: names('italia, italien, итальянск, 意大利, イタリア'),
  greek: names('greek, grec, griego, griechisch'),
  cyrillic: names('russ, ruso, ukrain, bulgarian, serbian, kazakh, mongolian, cyrillic, 俄语, ロシア'),
  hebrew: names('hebrew, yiddish'),
  arabic: names('arab, árabe, persian, farsi, urdu, pashto'),
  indic: names(
    'hindi, bengali, bangla, tamil, telugu, marathi, gujarati, punjabi, kannada, nepali, sanskrit',
  ),
  thai: names('thai'),
  hangul: names('korean, cor[eé][ae]n, hangul, 韩语, 韓国語'),
  kana: names('japan, japon, kanji, hiragana, японск, 日语, 日文, 일본어'),
  han: names('chin[eo], mandarin, cantonese, kanji, китайск, 中国語, 중국어'),
  other: names('armenian, georgian, amharic, khmer, burmese, tibetan, lao'),
};

const MIN_EVIDENCE = 3;

export function wrongLanguage(conversation: Conversation): Certainty {
  const { request, reply, replyLanguage: given } = conversation;
  if (given === undefined || given === 'latin' || given === conversation.requestLanguage) return 0;
  if (evidenceFor(reply, given) < MIN_EVIDENCE || lengthInWords(reply) < 5) return 0;

  // The units in a table of figures, and the parts of an address, look like foreign function words.
  const isProse = (reply.wordsByScript.latin ?? 0) >= reply.words.length * 0.72 && reply.text.includes(' ');
  if (isLatinLanguage(given) && !(isProse && hasVariedWords(reply, given))) return 0;

  const asked = lengthInWords(request) < 4 && conversation.hasBackground ? conversation.background : request;
  const expected = languageOf(asked);
  if (expected === undefined || uses(asked, given, expected)) return 0;
  if ((expected !== 'latin' && uses(reply, expected, given)) || reply.isCode) return 0;
  // Pasted logs and code look like English, whatever language the user speaks.
  if (expected === 'english' && asked.isCode) return 0;

  const { instructions } = conversation;
  if (ANY_LANGUAGE.test(instructions) || NAMES[given]?.test(instructions)) return 0;
  if (LANGUAGE_CODE.test(request.text) || LOWER_CASE_CODES.test(request.lower)) return 0;
  // The request asks in the reply's language about a text in another one.
  const sentences = request.prose.split(/[.?!:\n"“”]/).filter((sentence) => sentence.trim() !== '');
  const asks =
    sentences.length > 1 ? [sentences[0], sentences.at(-1)].map((sentence) => analyse(sentence ?? '')) : [];
  if (asks.some((sentence) => languageOf(sentence) === given && evidenceFor(sentence, given) >= 2)) return 0;
  if (isLatinLanguage(given) && LESSER_KNOWN.test(instructions)) return 0;
  if (conversation.hasBackground && languageOf(conversation.background) === given) return 0;
  if (expected === 'latin') {
    if (given === 'english') return 0;
    return isLatinLanguage(given) || lengthInWords(asked) < 2 ? 0.2 : 0.8;
  }
  const weakEvidence = isLatinLanguage(expected) && evidenceFor(asked, expected) < 2;
  // One foreign-looking word is often an English abbreviation or name.
  if (weakEvidence && isLatinLanguage(given)) return expected === 'english' ? 0.6 : 0;
  return 0.95;
}

/** Variables and commands, such as `y` or `du`, can be a language's function words. Prose has several different ones. */
function hasVariedWords({ lower }: TextAnalysis, language: Language): boolean {
  const distinct = [...new Set(lower.match(/(?<![\w/.-])\p{L}{2,}/gu))];
  return (
    evidenceFor(analyse(distinct.join(' ')), language) >= 2 &&
    distinct.filter(({ length }) => length >= 4).length >= 3
  );
}

/** Whether a text that is mainly in `main` also has a significant amount of `language`. */
function uses(analysis: TextAnalysis, language: Language, main: Language): boolean {
  const evidence = evidenceFor(analysis, language);
  // Neighbouring languages share many function words.
  if (isLatinLanguage(language) && isLatinLanguage(main)) {
    const english = language === 'english' || main === 'english';
    return evidence >= evidenceFor(analysis, main) * (english ? 0.6 : 0.75);
  }
  return evidence >= Math.max(isLatinLanguage(language) ? 2 : 1, lengthInWords(analysis) * 0.08);
}
