import { z } from 'zod';
import { alertSchema } from './alert.js';
import { feedbackSchema } from './feedback.js';
import { interactionSchema } from './interaction.js';
import { metaReflectionSchema } from './meta-reflection.js';
import { resultSchema } from './result.js';
import { sessionSchema } from './session.js';
import { weeklyMetricsSchema } from './weekly-metrics.js';

/**
 * The records that Afterthought reads and writes. Released subscribers validate them, so a new field must
 * have a zod `.default()`, which also becomes its Avro default, and an enum must not gain a value.
 */
export const RECORD_SCHEMAS = {
  interaction: interactionSchema,
  reflection: resultSchema,
  'weekly-metrics': weeklyMetricsSchema,
  'meta-reflection': metaReflectionSchema,
  alert: alertSchema,
  feedback: feedbackSchema,
  session: sessionSchema,
};
export type RecordType = keyof typeof RECORD_SCHEMAS;
export const RECORD_TYPES = Object.keys(RECORD_SCHEMAS) as RecordType[];

type AvroType = string | AvroType[] | { type: string; [attribute: string]: unknown };

/** The schema allows unknown fields, so that a consumer on this version accepts a later version's records. */
export function jsonSchemaOf(type: RecordType): object {
  return z.toJSONSchema(RECORD_SCHEMAS[type], { target: 'draft-7', io: 'input' });
}

export function avroSchemaOf(type: RecordType): AvroType {
  return { namespace: 'afterthought', ...avroRecord(RECORD_SCHEMAS[type], type) };
}

export function avroRecord(
  object: z.ZodObject,
  name: string,
): { type: string; name: string; fields: unknown[] } {
  const fields = Object.entries<z.ZodType>(object.shape).map(([field, schema]) => {
    const type = avroType(schema, field);
    const nullable = Array.isArray(type) && type[0] === 'null';
    const fallback = schema instanceof z.ZodDefault ? schema.parse(undefined) : nullable ? null : undefined;
    // Avro reads the default of a union as a value of its first type.
    const ordered = nullable && fallback !== null ? [...type.slice(1), 'null'] : type;
    return {
      name: field,
      type: ordered,
      ...(fallback !== undefined && { default: fallback }),
      doc: descriptionOf(schema),
    };
  });
  const pascalCase = name.replace(/(?:^|[-_])(\w)/g, (_, letter: string) => letter.toUpperCase());
  return { type: 'record', name: pascalCase, fields };
}

function avroType(schema: z.core.$ZodType, name: string): AvroType {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault)
    return avroType(schema.unwrap(), name);
  if (schema instanceof z.ZodNullable) return ['null', avroType(schema.unwrap(), name)].flat();
  if (schema instanceof z.ZodUnion) return schema.options.map((option) => avroType(option, name));
  if (schema instanceof z.ZodObject) return avroRecord(schema, name);
  if (schema instanceof z.ZodArray) return { type: 'array', items: avroType(schema.element, `${name}_item`) };
  if (schema instanceof z.ZodRecord) {
    // Avro has no type for an arbitrary JSON object, so it is sent as a JSON string.
    if (schema.valueType instanceof z.ZodUnknown) return 'string';
    return { type: 'map', values: avroType(schema.valueType, name) };
  }
  if (schema instanceof z.ZodBoolean) return 'boolean';
  if (schema instanceof z.ZodNumber) {
    if (name === 'occurred_at') return { type: 'long', logicalType: 'timestamp-millis' };
    return schema.format === 'safeint' ? 'long' : 'double';
  }
  // Enums become strings too, because adding a symbol to an Avro enum would break older readers.
  if (['string', 'enum'].includes(schema._zod.def.type)) return 'string';
  throw new TypeError(`No Avro type for ${name}`);
}

function descriptionOf(schema: z.ZodType): string | undefined {
  return (
    schema.description ??
    (schema instanceof z.ZodNullable || schema instanceof z.ZodDefault
      ? descriptionOf(schema.unwrap() as z.ZodType)
      : undefined)
  );
}
