import { InvalidEvent, type JsonObject } from '../../../contract/json.js';
import { apiResponseIn, requestMessages } from '../apis/call.js';
import { isMessage } from '../messages/common-form.js';
import { conversationOf } from '../messages/conversation.js';
import { readMessage, readMessages, systemTurn, type Message, type Reading } from '../messages/read.js';
import { listNames, member, parseIfJson, textIn } from '../values.js';
import { COLUMN_NAMES, columns } from './columns.js';
import { fieldsOfCall } from './logged-call.js';
import type { Shape } from './shape.js';

const LISTS = ['conversations', 'conversation', 'contents'];

/** This is how a data frame writes a list of messages into a CSV cell. */
const isPythonList = (cell: unknown): boolean => textIn(cell).startsWith("[{'");
const isList = (value: unknown): boolean => Array.isArray(parseIfJson(value)) || isPythonList(value);

/** Whole conversations under the names that data sets use: ShareGPT's, WildChat's and Gemini's tuning files. */
export const shareGpt: Shape = {
  matches: (event) =>
    isList(member(event, ...LISTS)) && (event.response === undefined || !columns.matches(event)),
  read(event, reading) {
    const name = LISTS.find((list) => event[list] != null) ?? '';
    if (isPythonList(event[name]))
      throw new InvalidEvent(
        `${name}: is a Python list, and not JSON. Save the table as JSON Lines or Parquet.`,
      );
    const response = apiResponseIn(event.response ?? event);
    if (response && name === 'contents')
      return fieldsOfCall({ ...event, contents: parseIfJson(event.contents) }, response, reading);
    const turns =
      name === 'contents'
        ? requestMessages({ ...event, contents: parseIfJson(event.contents) }, reading)
        : [...systemTurn(event.system, 'system', reading), ...readMessages(event[name], name, reading)];
    if (turns.at(-1)?.role !== 'assistant') turns.push(...replyBeside(event, name, reading));
    // A saved conversation may end with a question that was never answered.
    const end = turns.findLastIndex(({ role }) => !['user', 'system', 'tool'].includes(role)) + 1;
    const speaker = turns[end - 1]?.role ?? 'assistant';
    if (speaker !== 'assistant')
      throw new InvalidEvent(`${name}: the last speaker (${listNames([speaker])}) is neither human nor gpt`);
    return { ...conversationOf(turns.slice(0, end), name), turns: turns.slice(0, end) };
  },
};

/** The answer to the last question may have a column of its own. Without this, the turn before it would be judged. */
function replyBeside(event: JsonObject, list: string, reading: Reading): Message[] {
  const names = [...COLUMN_NAMES.output_text, 'chosen', 'rejected'].filter((name) => event[name] != null);
  const [name] = names;
  if (name === undefined) return [];
  const reply = event[name];
  if (names.length === 1 && (typeof reply === 'string' || isMessage(reply)))
    return readMessage(isMessage(reply) ? reply : { role: 'assistant', content: reply }, name, reading);
  throw new InvalidEvent(
    `${list}: its last question is answered in ${names.join(' or ')}. Name the texts, as in ` +
      `FIELD_MAP=input_text=${list}[-1].value,output_text=${name}${typeof reply === 'string' ? '' : '.value'}`,
  );
}
