import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { dimensionsInMetadata } from '../shapes/shape.js';
import { parseIfJson, unquoted } from '../values.js';
import type { Attributes } from './attributes.js';

const METADATA = [
  'traceloop.association.properties',
  'ai.telemetry.metadata',
  'langfuse.trace.metadata',
  'metadata',
];
const WORD_LISTS = ['tag.tags', 'tags', 'langfuse.trace.tags'];

/** A span's version and tags. The prompt's version is preferred to the agent's, and that to the service's. */
export function dimensionsOfSpan(span: Attributes, resource: Attributes): JsonObject {
  const first = (...names: string[]): unknown =>
    names
      .flatMap((name) => [span.get(name), resource.get(name)])
      .find((value) => value != null && value !== '');
  const metadata = dimensionsInMetadata(Object.assign({}, ...METADATA.map((name) => objectAt(span, name))));
  const environment = first('deployment.environment.name', 'deployment.environment');
  const entries = [
    ...[span, resource].flatMap((attributes) => Object.entries(objectAt(attributes, 'tags'))),
    ...WORD_LISTS.flatMap((name) => wordsIn(span.get(name))).map((word) => [word, true] as const),
    ...(environment === undefined ? [] : [['environment', environment] as const]),
    ...Object.entries(metadata.tags),
  ];
  const tags = new Map<string, unknown>();
  for (const [name, value] of entries) if (!tags.has(name)) tags.set(name, value);
  return {
    version:
      first(
        'gen_ai.prompt.version',
        'llm.prompt_template.version',
        'langfuse.observation.prompt.version',
        'langfuse.version',
      ) ??
      metadata.version ??
      first('gen_ai.agent.version', 'langfuse.release', 'service.version'),
    tags: tags.size > 0 ? Object.fromEntries(tags) : undefined,
  };
}

/** `lessons` may also stand in the metadata, which is all that some SDKs let an application set. */
export function lessonsOfSpan(span: Attributes): unknown {
  const own = objectAt(span, 'lessons');
  return Object.keys(own).length > 0
    ? own
    : METADATA.map((name) => objectAt(span, name).lessons).find(Boolean);
}

/** An object is sent whole, as JSON text, or flattened into attributes such as `name.key`. */
function objectAt(attributes: Attributes, name: string): JsonObject {
  const whole = parseIfJson(attributes.get(name));
  if (isJsonObject(whole)) return whole;
  const prefix = `${name}.`;
  return Object.fromEntries(
    [...attributes].flatMap(([key, value]) =>
      key.startsWith(prefix) ? [[key.slice(prefix.length), unquoted(value)]] : [],
    ),
  );
}

function wordsIn(value: unknown): string[] {
  return [parseIfJson(value)]
    .flat()
    .filter((word): word is string => typeof word === 'string' && word !== '');
}
