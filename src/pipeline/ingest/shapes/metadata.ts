import { normaliseName } from '../../../contract/field-map.js';
import { TAG_LIMITS } from '../../../contract/interaction.js';
import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { parseIfJson } from '../values.js';

const VERSION_KEYS = ['promptversion', 'version'];

/** These keys name one person or one call, or are a framework's own notes. None describes a group of requests. */
const NOT_A_TAG =
  /^(end.?user|user|session|conversation|thread|request|trace|span|run|message).?id$|^(user|email)$|^(ls_|lc_|langgraph_|checkpoint_)/i;

/**
 * Reads the `metadata` of a logged call or a span. Applications keep all kinds of data there, so an entry that
 * does not look like a tag is no mistake, and is passed over without a notice.
 */
export function dimensionsInMetadata(value: unknown): { version: unknown; tags: JsonObject } {
  const metadata = parseIfJson(value);
  const entries = Object.entries(isJsonObject(metadata) ? metadata : {}).filter(fitsInTag);
  const [version] = VERSION_KEYS.flatMap((key) => entries.filter(([name]) => normaliseName(name) === key));
  const tags = entries.filter((entry) => entry !== version && !NOT_A_TAG.test(entry[0]));
  return { version: version?.[1], tags: Object.fromEntries(tags) };
}

function fitsInTag([, value]: [string, unknown]): boolean {
  if (typeof value === 'string') return value !== '' && value.length <= TAG_LIMITS.valueChars;
  return typeof value === 'number' || typeof value === 'boolean';
}
