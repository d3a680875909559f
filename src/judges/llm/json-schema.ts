// Builds schemas for Azure's strict structured output: all fields are required, extra fields are forbidden,
// and minimum, maximum and maxLength are not allowed.
import { z } from 'zod';
import { clipEnd } from '../../contract/clip.js';

export type JsonSchema = Record<string, unknown>;

export const TEXT = { type: 'string' };
export const YES_OR_NO = { type: 'boolean' };
export const RATING = { type: 'integer', enum: [1, 2, 3, 4, 5] };

export function object(properties: Record<string, JsonSchema>): JsonSchema {
  return { type: 'object', properties, required: Object.keys(properties), additionalProperties: false };
}

export function choice(values: readonly string[]): JsonSchema {
  return { type: 'string', enum: values };
}

export function list(items: JsonSchema): JsonSchema {
  return { type: 'array', items };
}

export function orNull(schema: JsonSchema): JsonSchema {
  return { anyOf: [schema, { type: 'null' }] };
}

const NOT_A_RATING = 'must be a rating from 1 to 5';

/** Reads a RATING from a server that may not have enforced the schema. */
export const rating = z.preprocess(
  (value) => (typeof value === 'string' && /^[1-5]$/.test(value) ? Number(value) : value),
  z.number(NOT_A_RATING).min(1, NOT_A_RATING).max(5, NOT_A_RATING),
);

export function fromRating(value: number): number {
  return (value - 1) / 4;
}

/** Reads a TEXT field, truncated to fit in a result. */
export function prose(maxChars: number): z.ZodType<string> {
  return z.string().transform((text) => clipEnd(text.trim(), maxChars).toWellFormed());
}

/** Like `prose`, but treats an empty string, "null", "none" and "n/a" as null. */
export function proseOrNull(maxChars: number): z.ZodType<string | null> {
  return prose(maxChars)
    .nullish()
    .transform((text) => (text && !/^(null|none|n\/a)\.?$/i.test(text) ? text : null));
}
