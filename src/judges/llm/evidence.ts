// The section of the prompt that shows the judge what the assistant had to go on. An event without evidence gets
// none of it, and the judge's id does not cover it, so traffic without evidence keeps its prompt and its judge.
import { clipItems } from '../../contract/clip.js';
import type { Evidence } from '../../contract/evidence.js';
import type { Exchange } from '../judge.js';
import { object, orNull, RATING, type JsonSchema } from './json-schema.js';
import type { Rubric } from './rubric.js';

export const EVIDENCE_INSTRUCTIONS = `The material includes evidence: the documents that were retrieved for this reply, and each tool call with its result. Check the reply's claims against it. A claim that the evidence contradicts is incorrect.

groundedness: how far the reply's claims of fact rest on the evidence.
1 = the evidence contradicts its main claim
2 = its main claim is not in the evidence
3 = its main claim is supported, but others that matter are not
4 = supported, except for small details
5 = every claim is supported
null = it makes no claim that needs evidence`;

export function hasEvidence(
  { documents = [], tool_calls = [] }: Exchange,
  { tool_evidence }: Rubric,
): boolean {
  return documents.length > 0 || (tool_evidence && tool_calls.some(({ result }) => result !== null));
}

/** Groundedness comes directly after the reasoning, so that the other ratings can follow from it. */
export function withGroundedness(schema: JsonSchema): JsonSchema {
  const { reasoning, ...rest } = schema.properties as Record<string, JsonSchema>;
  return object({ reasoning: reasoning ?? {}, groundedness: orNull(RATING), ...rest });
}

export function sizeOfEvidence({ documents = [], tool_calls = [] }: Partial<Evidence>): number {
  return JSON.stringify([documents, tool_calls]).length + 64 * (documents.length + tool_calls.length);
}

/** The named parts of the section, within about `budget` characters. */
export function evidenceParts(
  { documents = [], tool_calls = [] }: Partial<Evidence>,
  budget: number,
): { parts: [string, string][]; truncated: boolean } {
  const forCalls = Math.max(Math.floor(budget / 2), budget - sizeOfEvidence({ documents }));
  const calls = clipItems(tool_calls, forCalls);
  const shown = clipItems(
    documents,
    budget - Math.min(forCalls, calls.length > 0 ? sizeOfEvidence({ tool_calls: calls }) : 0),
  );
  const dropped = documents.length + tool_calls.length - shown.length - calls.length;
  const truncated = shown !== documents || calls !== tool_calls;
  const note = `Some evidence is left out for length${dropped > 0 ? `, including ${dropped} whole items` : ''}. A claim may rest on that.`;
  return {
    truncated,
    parts: [
      ...shown.map(({ id, text }): [string, string] => [
        'evidence-document',
        id === null ? text : `id: ${id}\n${text}`,
      ]),
      ...calls.map(({ name, arguments: given, result, failed }): [string, string] => [
        'evidence-tool',
        `call: ${name}(${given})\n${failed ? 'error' : 'result'}: ${result ?? '(not logged)'}`,
      ]),
      ...(truncated ? [['note', note] as [string, string]] : []),
    ],
  };
}
