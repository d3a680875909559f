import { z } from 'zod';
import { alertSchema } from './alert.js';
import { metaReflectionSchema } from './insight.js';
import { interactionSchema } from './interaction.js';
import { resultSchema } from './result.js';
import { weeklyMetricsSchema } from './weekly-metrics.js';

const TOPIC_SHAPES = {
  interaction: interactionSchema,
  reflection: resultSchema,
  'weekly-metrics': weeklyMetricsSchema,
  'meta-reflection': metaReflectionSchema,
  alert: alertSchema,
};
export type WireShape = keyof typeof TOPIC_SHAPES;
export const WIRE_SHAPES = Object.keys(TOPIC_SHAPES) as WireShape[];

export type AvroType = string | AvroType[] | { type: string; [attribute: string]: unknown };

/** Open to unknown fields, so that a reader of this version takes a later version's records. */
export function jsonSchemaOf(shape: WireShape): object {
  return z.toJSONSchema(TOPIC_SHAPES[shape], { target: 'draft-7', io: 'input' });
}

export function avroSchemaOf(shape: WireShape): AvroType {
  return { namespace: 'afterthought', ...avroRecord(TOPIC_SHAPES[shape], shape) };
}

function avroRecord(object: z.ZodObject, name: string): { type: string; name: string; fields: unknown[] } {
  const fields = Object.entries<z.ZodType>(object.shape).map(([field, schema]) => {
    const type = avroType(schema, field);
    const nullable = Array.isArray(type) && type[0] === 'null';
    return { name: field, type, ...(nullable && { default: null }), doc: descriptionOf(schema) };
  });
  const pascalCase = name.replace(/(?:^|[-_])(\w)/g, (_, letter: string) => letter.toUpperCase());
  return { type: 'record', name: pascalCase, fields };
}

function avroType(schema: z.core.$ZodType, name: string): AvroType {
  if (schema instanceof z.ZodOptional) return avroType(schema.unwrap(), name);
  if (schema instanceof z.ZodNullable) return ['null', avroType(schema.unwrap(), name)].flat();
  if (schema instanceof z.ZodUnion) return schema.options.map((option) => avroType(option, name));
  if (schema instanceof z.ZodObject) return avroRecord(schema, name);
  if (schema instanceof z.ZodArray) return { type: 'array', items: avroType(schema.element, `${name}_item`) };
  if (schema instanceof z.ZodRecord) {
    // "Any JSON object" has no Avro type, and travels as JSON text.
    if (schema.valueType instanceof z.ZodUnknown) return 'string';
    return { type: 'map', values: avroType(schema.valueType, name) };
  }
  if (schema instanceof z.ZodBoolean) return 'boolean';
  if (schema instanceof z.ZodNumber) {
    if (name === 'occurred_at') return { type: 'long', logicalType: 'timestamp-millis' };
    return schema.format === 'safeint' ? 'long' : 'double';
  }
  // Enums are strings too: a new symbol would break an Avro enum's older readers.
  if (['string', 'enum'].includes(schema._zod.def.type)) return 'string';
  throw new TypeError(`No Avro type for ${name}`);
}

function descriptionOf(schema: z.ZodType): string | undefined {
  return (
    schema.description ??
    (schema instanceof z.ZodNullable ? descriptionOf(schema.unwrap() as z.ZodType) : undefined)
  );
}
