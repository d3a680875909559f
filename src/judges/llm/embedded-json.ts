import { isJsonObject, parseJson, type JsonObject } from '../../contract/json.js';
import { THINKING_TAGS } from '../../contract/thinking.js';

/** Each brace that does not start a valid object costs a scan, so the search stops after this many. */
const MAX_FALSE_STARTS = 200;

interface FoundObject {
  value: JsonObject;
  start: number;
  end: number;
}

/** Finds the JSON objects that the model wrote itself: those after its thinking and not copied from `shown`. */
export function answerObjects(reply: string, shown: string): FoundObject[] {
  const objects = findObjects(reply);
  const thinkingEnds = endOfThinking(reply, objects);
  // An answer is rarely a quote, and a search for its keys shows that much sooner than stripping the prompt does.
  const isQuoted = ({ value }: FoundObject): boolean => {
    if (!Object.keys(value).every((key) => mayHoldKey(shown, key))) return false;
    const strippedPrompt = stripFormatting(shown);
    return Object.entries(value).every(([key, member]) =>
      strippedPrompt.includes(stripFormatting(key + JSON.stringify(member))),
    );
  };
  return objects.filter((object) => object.start > thinkingEnds && !isQuoted(object));
}

/** Where the last closing tag of thinking stands, outside the objects, or -1 if there is none. */
function endOfThinking(reply: string, objects: readonly FoundObject[]): number {
  if (objects[0]?.start === 0 && objects[0].end === reply.length) return -1;
  const lastOutsideObjects = (tag: string): number => {
    let at = reply.lastIndexOf(tag);
    while (objects.some(({ start, end }) => at > start && at < end)) at = reply.lastIndexOf(tag, at - 1);
    return at;
  };
  // Some servers drop the opening tag. An opening tag with no closing tag means that there is no answer yet.
  const [opened = -1, closed = -1] = [0, 1].map((side) =>
    Math.max(...THINKING_TAGS.map((tags) => lastOutsideObjects(tags[side] ?? ''))),
  );
  return opened > closed ? Infinity : closed;
}

/** Strips spacing, quotes and escapes, so that differently formatted JSON compares as equal. */
function stripFormatting(text: string): string {
  return text.replace(/\\+[nrt]|\.0+\b|[^\p{L}\p{N}]/gu, '');
}

/** Formatting has no ASCII letter except the one in an escape, such as \n. */
const MAYBE_FORMATTING = String.raw`[^a-zA-Z]*(?:(?<=\\)[nrt][^a-zA-Z]*)*`;

/** Nearly every search ends at an answer's first key, which is always the same. */
let lastKey = { key: '', pattern: /$/ };

/** False only if `key` cannot be in `text` once both are stripped of formatting. */
function mayHoldKey(text: string, key: string): boolean {
  if (!/^[a-z_]{1,32}$/.test(key)) return true;
  if (lastKey.key !== key) {
    const letters = Array.from(stripFormatting(key), (letter) =>
      'nrt'.includes(letter) ? String.raw`(?<!\\)${letter}` : letter,
    );
    lastKey = { key, pattern: new RegExp(letters.join(MAYBE_FORMATTING)) };
  }
  return lastKey.pattern.test(text);
}

/** The outermost JSON objects in a text that may also hold prose and fences. */
export function findObjects(text: string): FoundObject[] {
  // Nearly every answer is one valid object and nothing else, which needs no scan.
  const whole = /^\s*\{\s*"/.test(text) ? parseJson(text) : undefined;
  if (whole?.kind === 'value' && isJsonObject(whole.value))
    return [{ value: whole.value, start: text.indexOf('{'), end: text.lastIndexOf('}') + 1 }];

  const found: FoundObject[] = [];
  const opening = /\{\s*"/g;
  for (let match, falseStarts = 0; falseStarts < MAX_FALSE_STARTS && (match = opening.exec(text));) {
    const object = scanObject(text, match.index);
    if (object) {
      found.push(object);
      opening.lastIndex = object.end;
    } else falseStarts += 1;
  }
  return found;
}

/** Parses the object at `start`. Raw control characters in strings and trailing commas are repaired. */
function scanObject(text: string, start: number): FoundObject | undefined {
  const tokens: string[] = [];
  const end = readTokens(text, start, (token) => {
    if ((token === '}' || token === ']') && tokens.at(-1) === ',') tokens.pop();
    tokens.push(token);
  });
  if (end === undefined) return undefined;
  const parsed = parseJson(tokens.join(' ').replace(/\p{Cc}/gu, (char) => JSON.stringify(char).slice(1, -1)));
  return parsed.kind === 'value' && isJsonObject(parsed.value)
    ? { value: parsed.value, start, end }
    : undefined;
}

/** Where in the text each member's value begins, by dotted path, for the object at `start`. */
export function valuePositions(text: string, start: number): Map<string, number> {
  const positions = new Map<string, number>();
  const path: string[] = [];
  let previous = '';
  readTokens(text, start, (token, at) => {
    if (previous === ':') positions.set(path.join('.'), at);
    if (token === ':') path[path.length - 1] = previous.slice(1, -1);
    else if (token === '{' || token === '[') path.push('');
    else if (token === '}' || token === ']') path.pop();
    previous = token;
  });
  return positions;
}

/** Visits each token of the object at `start`. Returns where the object ends, or undefined if it never does. */
function readTokens(
  text: string,
  start: number,
  visit: (token: string, at: number) => void,
): number | undefined {
  const pattern = /\s*("(?:[^"\\]|\\[^])*"|[{}[\]:,]|[\w.+-]+)/y;
  pattern.lastIndex = start;
  for (let token, depth = 0; (token = pattern.exec(text)?.[1]);) {
    visit(token, pattern.lastIndex - token.length);
    if (token === '{' || token === '[') depth += 1;
    else if ((token === '}' || token === ']') && --depth === 0) return pattern.lastIndex;
  }
  return undefined;
}
