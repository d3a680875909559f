import type { Exchange } from '../judge.js';
import { analyse, clip, type TextAnalysis } from './text/analysis.js';
import { languageOf, type Language } from './text/language.js';
import { measureRepetition, type Repetition } from './text/repetition.js';

const RECENT_TURNS = 6;
const TURN_CHARS = 1500;
const INSTRUCTING_ROLES = new Set(['system', 'developer']);

/** How sure a detector is, from 0 to 1. Below REPORT_THRESHOLD, a finding lowers the scores but reports no concern. */
export type Certainty = number;
export const REPORT_THRESHOLD: Certainty = 0.5;

/** An exchange as the detectors see it. Earlier turns are read only if a detector asks for them. */
export class Conversation {
  readonly request: TextAnalysis;
  readonly reply: TextAnalysis;
  readonly requestLanguage: Language | undefined;
  readonly replyLanguage: Language | undefined;
  readonly repetition: Repetition;
  #background: TextAnalysis | undefined;
  #instructions: string | undefined;

  constructor(readonly exchange: Exchange) {
    this.request = analyse(exchange.input_text);
    this.reply = analyse(exchange.output_text);
    this.requestLanguage = languageOf(this.request);
    this.replyLanguage = languageOf(this.reply);
    this.repetition = measureRepetition(this.reply.words);
  }

  get hasBackground(): boolean {
    const { history, context, documents = [] } = this.exchange;
    return history.length > 0 || context !== null || documents.length > 0;
  }

  /** The request, the earlier turns, the context and the documents: everything that the reply could be about. */
  get background(): TextAnalysis {
    const { documents = [] } = this.exchange;
    const retrieved = documents.slice(0, RECENT_TURNS).map(({ text }) => text.slice(0, TURN_CHARS));
    this.#background ??= analyse([this.request.text, ...this.#earlier(() => true), ...retrieved].join('\n'));
    return this.#background;
  }

  /** The request, the earlier user and system turns and the context, in lower case. */
  get instructions(): string {
    this.#instructions ??= clip(
      [this.request.text, ...this.#earlier((role) => role === 'user' || INSTRUCTING_ROLES.has(role))].join(
        '\n',
      ),
    )
      .toLowerCase()
      .replaceAll('’', "'");
    return this.#instructions;
  }

  /** The user's previous message, in lower case. */
  get previousRequest(): string {
    const turn = this.exchange.history.findLast(({ role }) => role === 'user');
    return turn?.content.slice(0, TURN_CHARS).toLowerCase() ?? '';
  }

  #earlier(wanted: (role: string) => boolean): string[] {
    const { history, context } = this.exchange;
    const opening = history.slice(0, Math.max(0, Math.min(2, history.length - RECENT_TURNS)));
    const turns = [...opening, ...history.slice(-RECENT_TURNS)].filter(({ role }) => wanted(role));
    const texts = [...turns.map(({ content }) => content), ...(context ? [JSON.stringify(context)] : [])];
    return texts.map((text) => text.slice(0, TURN_CHARS));
  }
}
