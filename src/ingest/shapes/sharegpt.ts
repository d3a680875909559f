import { requestMessages } from '../apis/call.js';
import { conversationOf } from '../messages/conversation.js';
import { readMessages, systemTurn } from '../messages/read.js';
import { member, parseIfJson } from '../values.js';
import type { Shape } from './shape.js';

const LISTS = ['conversations', 'conversation', 'contents'];

/** Whole conversations under the names that data sets use: ShareGPT's, WildChat's and Gemini's tuning files. */
export const shareGpt: Shape = {
  matches: (event) => Array.isArray(parseIfJson(member(event, ...LISTS))) && event.response === undefined,
  read(event, reading) {
    const name = LISTS.find((list) => event[list] != null) ?? '';
    const turns =
      name === 'contents'
        ? requestMessages({ ...event, contents: parseIfJson(event.contents) }, reading)
        : [...systemTurn(event.system, 'system', reading), ...readMessages(event[name], name, reading)];
    // A saved conversation may end with a question that was never answered.
    const end = turns.findLastIndex(({ role }) => role === 'assistant') + 1;
    return { ...conversationOf(turns.slice(0, end), name) };
  },
};
