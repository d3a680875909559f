/**
 * Values of dimensions, such as version v3 and language de. The names are `app`, `model`, `version` and the tags'
 * own. A tag whose name could be mistaken for another dimension has the prefix `tag:`.
 */
export type Slice = ReadonlyMap<string, string>;

const TAG_PREFIX = 'tag:';
const BUILT_IN = ['app', 'model', 'version'];

/** The dimension of what people ask about. An app's own tag of this name takes the place of the discovered subjects. */
export const SUBJECT = 'subject';
/** The subject of the requests that are like no others. */
export const OTHER = 'other';

export const isTag = (dimension: string): boolean => !BUILT_IN.includes(dimension);

export function dimensionOfTag(tag: string): string {
  return !isTag(tag) || tag.startsWith(TAG_PREFIX) ? TAG_PREFIX + tag : tag;
}

export function tagOf(dimension: string): string {
  return dimension.startsWith(TAG_PREFIX) ? dimension.slice(TAG_PREFIX.length) : dimension;
}

/** The dimension that a person means by `name`. They may name a tag bare or as `tag:NAME`. */
export function dimensionNamed(name: string): string {
  return name.startsWith(TAG_PREFIX) ? dimensionOfTag(tagOf(name)) : name;
}

/** Reads a pane's `combination`. A dimension whose value is missing or empty is left out. */
export function parseCombination(json: string): Map<string, string> {
  const [model, version, tags] = JSON.parse(json) as [string, string, Record<string, string>];
  const dimensions = new Map<string, string>();
  if (model !== '') dimensions.set('model', model);
  if (version !== '') dimensions.set('version', version);
  for (const [tag, value] of Object.entries(tags))
    if (value !== '') dimensions.set(dimensionOfTag(tag), value);
  return dimensions;
}

/** Whether traffic with these dimensions belongs to the slice. An empty value stands for a missing one. */
export function belongsTo(dimensions: Slice, slice: Slice): boolean {
  for (const [name, value] of slice) if ((dimensions.get(name) ?? '') !== value) return false;
  return true;
}

export const sliceOf = (record: Record<string, string>): Slice => new Map(Object.entries(record));

/** The model and the version come first, and then the tags by name. */
export function recordOf(slice: Slice): Record<string, string> {
  const place = ([name]: [string, string]): string => (isTag(name) ? `1${name}` : `0${name}`);
  return Object.fromEntries([...slice].sort((a, b) => (place(a) < place(b) ? -1 : 1)));
}

/** The name of each discovered subject, by its id. */
export type SubjectNames = Record<string, string>;

/** For example, "version v3 and language de", or "questions about refunds". */
export function describeSlice(slice: Record<string, string>, names: SubjectNames = {}): string {
  return Object.entries(recordOf(sliceOf(slice)))
    .map(([name, value]) => {
      if (name !== SUBJECT || !Object.hasOwn(names, value))
        return value === '' ? `no ${name}` : `${name} ${value}`;
      return value === OTHER ? 'questions that fit no subject' : `questions about ${String(names[value])}`;
    })
    .join(' and ');
}
