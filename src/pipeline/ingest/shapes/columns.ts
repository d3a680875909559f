import { InvalidEvent, type JsonObject } from '../../../contract/json.js';
import { conversationBetween } from '../apis/input-output.js';
import { normaliseName } from '../field-map.js';
import { systemTurn } from '../messages/read.js';
import { asText } from '../values.js';
import type { Shape } from './shape.js';

/** The names that data sets, evaluation tools and home-made logs give to the two texts. */
export const COLUMN_NAMES = {
  input_text: [
    'input_text',
    'prompt',
    'question',
    'input',
    'inputs',
    'query',
    'instruction',
    'request',
    'user_input',
    'user_message',
    'user_query',
  ],
  output_text: [
    'output_text',
    'response',
    'answer',
    'output',
    'outputs',
    'completion',
    'reply',
    'actual_output',
    'assistant_message',
    'assistant_response',
    'model_response',
  ],
};
const DOCUMENTS = ['contexts', 'retrieved_contexts', 'retrieval_context'];
/** How a table says that there was no error. */
const NO_ERROR = /^(false|no|0|none|null|nan|)$/i;

type Side = keyof typeof COLUMN_NAMES;

export function keysAmong(event: JsonObject, names: readonly string[]): string[] {
  const wanted = names.map(normaliseName);
  return Object.keys(event).filter((key) => wanted.includes(normaliseName(key)));
}

/** A request and a reply under other names, such as `prompt` and `response`. */
export const columns: Shape = {
  matches: (event) => Object.values(COLUMN_NAMES).every((names) => keysAmong(event, names).length > 0),
  read(given, reading) {
    const event = withInstructionJoined(given);
    const names: [string, string] = [keyOf(event, 'input_text'), keyOf(event, 'output_text')];
    const [input, output] = names.map((name) => event[name]);
    if (input === '' && output === '') throw new InvalidEvent(`has neither ${names.join(' nor ')}`);
    const hasError = keysAmong(event, ['error']).some(
      (key) => event[key] && !NO_ERROR.test(asText(event[key]).trim()),
    );
    if (!output && hasError) throw new InvalidEvent('error: the call failed, so there is no reply');
    const conversation = conversationBetween(input, output, {
      names,
      wrapsReply: normaliseName(names[1]) === 'outputs',
    });
    const [system] = keysAmong(event, ['system', 'system_prompt']).map((key) => event[key]);
    const instructions = systemTurn(system, 'system', reading).map(({ role, content }) => ({
      role,
      content,
    }));
    return {
      ...conversation,
      history: [...instructions, ...conversation.history],
      documents: keysAmong(event, DOCUMENTS).map((key) => event[key])[0],
    };
  },
};

/** Alpaca's format splits the request into an instruction and its input. */
function withInstructionJoined(event: JsonObject): JsonObject {
  const { instruction, input, ...rest } = event;
  if (typeof instruction !== 'string' || typeof input !== 'string') return event;
  return { ...rest, instruction: [instruction, input].filter(Boolean).join('\n\n') };
}

function keyOf(event: JsonObject, side: Side): string {
  if (event[side] != null) return side;
  const keys = keysAmong(event, COLUMN_NAMES[side]);
  const filled = keys.filter((key) => event[key] != null && event[key] !== '');
  if (new Set(filled.map((key) => JSON.stringify(event[key]))).size <= 1) return filled[0] ?? keys[0] ?? side;
  throw new InvalidEvent(
    `${side}: could be ${filled.join(' or ')}. Choose one, as in FIELD_MAP=${side}=${String(filled[0])}`,
  );
}
