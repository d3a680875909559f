import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { dimensionsInMetadata } from '../shapes/shape.js';
import { parseIfJson } from '../values.js';
import type { Attributes } from './attributes.js';

const METADATA = ['traceloop.association.properties', 'ai.telemetry.metadata', 'metadata'];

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
    ...[span.get('tag.tags'), span.get('tags')].flatMap(wordsIn).map((word) => [word, true] as const),
    ...(environment === undefined ? [] : [['environment', environment] as const]),
    ...Object.entries(metadata.tags),
  ];
  const tags = new Map<string, unknown>();
  for (const [name, value] of entries) if (!tags.has(name)) tags.set(name, value);
  return {
    version:
      first('gen_ai.prompt.version', 'llm.prompt_template.version') ??
      metadata.version ??
      first('gen_ai.agent.version', 'service.version'),
    tags: tags.size > 0 ? Object.fromEntries(tags) : undefined,
  };
}

/** An object is sent whole, as JSON text, or flattened into attributes such as `name.key`. */
function objectAt(attributes: Attributes, name: string): JsonObject {
  const whole = parseIfJson(attributes.get(name));
  if (isJsonObject(whole)) return whole;
  const prefix = `${name}.`;
  return Object.fromEntries(
    [...attributes].flatMap(([key, value]) =>
      key.startsWith(prefix) ? [[key.slice(prefix.length), value]] : [],
    ),
  );
}

function wordsIn(value: unknown): string[] {
  return [parseIfJson(value)]
    .flat()
    .filter((word): word is string => typeof word === 'string' && word !== '');
}
