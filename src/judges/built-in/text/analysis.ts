import { isBareCode, splitAtFences } from './code.js';
import { tallyWords, type Tally } from './words.js';

/** Only this many characters at each end of a text are analysed, which bounds the time spent on it. */
const END_CHARS = 6000;

/** The result of analysing a text. Fenced code adds to `stems`, but not to the other counts. */
export interface TextAnalysis extends Tally {
  text: string;
  prose: string;
  /** The prose in lower case, with straight apostrophes. */
  lower: string;
  /** True if the text outside code fences looks like code. */
  isCode: boolean;
  hasFence: boolean;
  openFence: boolean;
}

export function clip(text: string): string {
  return text.length <= 2 * END_CHARS ? text : `${text.slice(0, END_CHARS)}\n${text.slice(-END_CHARS)}`;
}

export function analyse(whole: string): TextAnalysis {
  const text = clip(whole.trim());
  const { prose, code, openFence } = splitAtFences(text);
  const lower = prose.toLowerCase().replaceAll('’', "'");
  const tally = tallyWords(lower);
  if (code !== '') tallyWords(code.toLowerCase(), tally.stems);
  return {
    words: tally.words,
    stems: tally.stems,
    letters: tally.letters,
    wordsByScript: tally.wordsByScript,
    votes: tally.votes,
    text,
    prose,
    lower,
    isCode: isBareCode(prose),
    hasFence: code !== '',
    // Clipping may have removed a fence, so for a long text the fences are counted in the original.
    openFence: whole.length <= 2 * END_CHARS ? openFence : hasOddFences(whole),
  };
}

function hasOddFences(text: string): boolean {
  let odd = false;
  for (let at = text.indexOf('```'); at >= 0; at = text.indexOf('```', at + 3)) odd = !odd;
  return odd;
}
