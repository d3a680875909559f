import { isJsonObject, parseJson } from '../../contract/json.js';
import { UsageError } from '../../platform/runtime/errors.js';

export const INTERACTION_FIELDS = [
  ...['input_text', 'output_text', 'event_id', 'occurred_at', 'user_id', 'session_id', 'task_id'],
  ...['app', 'model', 'history', 'context', 'reflect', 'messages', 'request', 'response', 'system'],
];

/** The first release ignored these fields. So a fault in one never rejects an event, and the field is left out. */
export const OPTIONAL_FIELDS = ['version', 'tags', 'documents', 'tool_calls', 'lessons'] as const;

/** Maps Afterthought's field names to paths in a producer's JSON. */
export type FieldMap = Readonly<Record<string, string>>;

const FIELD_BY_SPELLING = new Map(INTERACTION_FIELDS.map((field) => [normaliseName(field), field]));

export function normaliseName(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, '');
}

/** `inputText`, `INPUT_TEXT` and `Input text` all name `input_text`. */
export function canonicalField(name: string): string | undefined {
  return FIELD_BY_SPELLING.get(normaliseName(name));
}

/**
 * The tag that a column such as `tags.language`, `Tag: Language` or `tags[language]` holds. People capitalise
 * headers, so a name that starts with a capital is put in lower case. `tags.userPlan` keeps its spelling.
 */
export function tagOfColumn(column: string): string | undefined {
  const [, dotted, bracketed] = /^tags? *(?:[.:/](.+)|\[(.+)\])$/i.exec(column.trim()) ?? [];
  const name = (dotted ?? bracketed)?.trim();
  return name && /^\p{Lu}/u.test(name) ? name.toLowerCase() : name;
}

function mappedField(name: string): string | undefined {
  const tag = tagOfColumn(name);
  if (tag) return `tags.${tag}`;
  return (
    canonicalField(name) ?? OPTIONAL_FIELDS.find((field) => normaliseName(field) === normaliseName(name))
  );
}

/** Parses FIELD_MAP: `field=path,field=path`, or the same mapping as a JSON object. */
export function parseFieldMap(text: string): FieldMap {
  const json = text.startsWith('{') ? parseJson(text) : undefined;
  if (json?.kind === 'unreadable') throw new UsageError('FIELD_MAP is not valid JSON');
  const entries: unknown[][] = json
    ? Object.entries(json.value as object)
    : text.split(',').map((entry) => entry.split('=').map((side) => side.trim()));
  return Object.fromEntries(
    entries.map(([name, path, ...rest]) => {
      const field = mappedField(String(name));
      if (!field)
        throw new UsageError(
          `FIELD_MAP names ${String(name)}, which is not one of ${[...INTERACTION_FIELDS, ...OPTIONAL_FIELDS].join(', ')}, tags.NAME`,
        );
      if (typeof path !== 'string' || path === '' || rest.length > 0)
        throw new UsageError(`FIELD_MAP needs one path for ${field}`);
      return [field, path.replace(/^\$\./, '').replace(/\[(-?\d+)\]/g, '.$1')];
    }),
  );
}

/**
 * Looks up a dotted path. A key may itself contain dots, and a negative index counts from the end. `open` is
 * applied to each value that the path passes through.
 */
export function valueAt(value: unknown, path: string, open = (child: unknown) => child): unknown {
  const steps = path.split('.');
  for (let length = steps.length; length > 0; length--) {
    const child = childOf(value, steps.slice(0, length).join('.'));
    if (child !== undefined)
      return length === steps.length ? child : valueAt(open(child), steps.slice(length).join('.'), open);
  }
  return undefined;
}

function childOf(value: unknown, key: string): unknown {
  if (Array.isArray(value)) return /^-?\d+$/.test(key) ? value.at(Number(key)) : undefined;
  if (!isJsonObject(value)) return undefined;
  return Object.hasOwn(value, key)
    ? value[key]
    : Object.entries(value).find(([name]) => normaliseName(name) === normaliseName(key))?.[1];
}
