import { InvalidEvent } from '../../contract/limits.js';
import { requestMessages } from '../apis/call.js';
import { conversationOf } from '../messages/conversation.js';
import { readMessages, systemTurn } from '../messages/read.js';
import { listNames, member, parseIfJson, textIn } from '../values.js';
import type { Shape } from './shape.js';

const LISTS = ['conversations', 'conversation', 'contents'];

/** This is how a data frame writes a list of messages into a CSV cell. */
const isPythonList = (cell: unknown): boolean => textIn(cell).startsWith("[{'");
const isList = (value: unknown): boolean => Array.isArray(parseIfJson(value)) || isPythonList(value);

/** Whole conversations under the names that data sets use: ShareGPT's, WildChat's and Gemini's tuning files. */
export const shareGpt: Shape = {
  matches: (event) => isList(member(event, ...LISTS)) && event.response === undefined,
  read(event, reading) {
    const name = LISTS.find((list) => event[list] != null) ?? '';
    if (isPythonList(event[name]))
      throw new InvalidEvent(
        `${name}: is a Python list, and not JSON. Save the table as JSON Lines or Parquet.`,
      );
    const turns =
      name === 'contents'
        ? requestMessages({ ...event, contents: parseIfJson(event.contents) }, reading)
        : [...systemTurn(event.system, 'system', reading), ...readMessages(event[name], name, reading)];
    // A saved conversation may end with a question that was never answered.
    const end = turns.findLastIndex(({ role }) => !['user', 'system', 'tool'].includes(role)) + 1;
    const speaker = turns[end - 1]?.role ?? 'assistant';
    if (speaker !== 'assistant')
      throw new InvalidEvent(`${name}: the last speaker (${listNames([speaker])}) is neither human nor gpt`);
    return { ...conversationOf(turns.slice(0, end), name) };
  },
};
