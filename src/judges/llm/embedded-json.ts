import { isJsonObject, parseJson, type JsonObject } from '../../contract/json.js';

/** Each brace that does not start a valid object costs a scan, so the search stops after this many. */
const MAX_FALSE_STARTS = 200;

export interface FoundObject {
  value: JsonObject;
  start: number;
  end: number;
  /** Where in the text each member's value begins, by dotted path. */
  positions: Map<string, number>;
}

/** Finds the JSON objects that the model wrote itself: those after its thinking and not copied from `shown`. */
export function answerObjects(reply: string, shown: string): FoundObject[] {
  const objects = findObjects(reply);
  const outsideObjects = (tag: RegExp): number | undefined =>
    [...reply.matchAll(tag)].find(
      ({ index }) => !objects.some(({ start, end }) => index > start && index < end),
    )?.index;
  // Some servers drop the opening <think> tag. An opening tag with no closing tag means there is no answer.
  const thinkingEnds =
    outsideObjects(/<\/think(ing)?>/g) ?? (/^\s*<think(ing)?>/.test(reply) ? Infinity : -1);
  const strippedPrompt = stripFormatting(shown);
  const isQuoted = ({ value }: FoundObject): boolean =>
    Object.entries(value).every(([key, member]) =>
      strippedPrompt.includes(stripFormatting(key + JSON.stringify(member))),
    );
  return objects.filter((object) => object.start > thinkingEnds && !isQuoted(object));
}

/** Strips spacing, quotes and escapes, so that differently formatted JSON compares as equal. */
function stripFormatting(text: string): string {
  return text.replace(/\\+[nrt]|\.0+\b|[^\p{L}\p{N}]/gu, '');
}

/** The outermost JSON objects in a text that may also hold prose and fences. */
export function findObjects(text: string): FoundObject[] {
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
  const token = /\s*("(?:[^"\\]|\\[^])*"|[{}[\]:,]|[\w.+-]+)/y;
  const positions = new Map<string, number>();
  const path: string[] = [];
  const tokens: string[] = [];
  token.lastIndex = start;
  for (let match; (match = token.exec(text)?.[1]);) {
    const previous = tokens.at(-1) ?? '';
    if (previous === ':') positions.set(path.join('.'), token.lastIndex - match.length);
    if (match === ':') path[path.length - 1] = previous.slice(1, -1);
    else if (match === '{' || match === '[') path.push('');
    else if (match === '}' || match === ']') {
      path.pop();
      if (previous === ',') tokens.pop();
    }
    tokens.push(match.replace(/\p{Cc}/gu, (char) => JSON.stringify(char).slice(1, -1)));
    if (path.length > 0) continue;
    const parsed = parseJson(tokens.join(' '));
    const end = token.lastIndex;
    return parsed.kind === 'value' && isJsonObject(parsed.value)
      ? { value: parsed.value, start, end, positions }
      : undefined;
  }
  return undefined;
}
