import { conversationBetween } from '../apis/input-output.js';
import { readDocuments } from '../evidence.js';
import { OBSERVATION_ROLES } from '../shapes/langfuse.js';
import { member, parseIfJson, textIn } from '../values.js';
import type { Attributes } from './attributes.js';
import type { Convention } from './convention.js';
import type { Role } from './trace.js';

const [INPUT, OUTPUT] = ['langfuse.observation.input', 'langfuse.observation.output'];

const roleOf = (attributes: Attributes): Role | undefined =>
  OBSERVATION_ROLES.get(textIn(attributes.get('langfuse.observation.type')).toUpperCase());

/** The spans that Langfuse's SDKs write. */
export const langfuse: Convention = {
  roleOf: (attributes, span) =>
    roleOf(attributes) === 'wrapper' && !member(span, 'parentSpanId', 'parentId', 'parentSpanContext')
      ? 'chain'
      : roleOf(attributes),
  conversationOf: (attributes) =>
    attributes.has(OUTPUT)
      ? conversationBetween(attributes.get(INPUT), attributes.get(OUTPUT), {
          names: [INPUT, OUTPUT],
          wrapsReply: roleOf(attributes) !== 'model',
        })
      : undefined,
  documentsOf(attributes) {
    if (roleOf(attributes) !== 'retriever') return undefined;
    const output = parseIfJson(attributes.get(OUTPUT));
    return readDocuments(member(output, 'documents') ?? output).documents;
  },
};
