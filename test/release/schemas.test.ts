import avro from 'avsc';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { alertSchema } from '../../src/events/alert.js';
import { metaReflectionSchema } from '../../src/events/insight.js';
import { interactionSchema } from '../../src/events/interaction.js';
import { readResult, resultSchema } from '../../src/events/result.js';
import { weeklyMetricsSchema } from '../../src/events/weekly-metrics.js';
import { avroSchemaOf } from '../../src/events/wire-schemas.js';
import { failedResultOf, resultOf } from '../support/store.js';
import { fixture } from './fixtures.js';
import { SHAPES } from './inputs.js';
import { RELEASED_SCHEMAS } from './version-1/schemas.js';

const SCHEMAS = {
  interaction: interactionSchema,
  reflection: resultSchema,
  'weekly-metrics': weeklyMetricsSchema,
  'meta-reflection': metaReflectionSchema,
  alert: alertSchema,
};

const records = fixture('records.json');
const forAvro = (record) => ({
  ...record,
  ...(record.context && { context: JSON.stringify(record.context) }),
});

/** Writes with one Avro schema and reads with the other, as a subscriber with its own schema does. */
function resolved(record, writerSchema, readerSchema) {
  const [writer, reader] = [writerSchema, readerSchema].map((schema) => avro.Type.forSchema(schema));
  return JSON.parse(
    JSON.stringify(reader.fromBuffer(writer.toBuffer(record), reader.createResolver(writer))),
  );
}

describe.each(Object.keys(RELEASED_SCHEMAS))('a record of type %s', (name) => {
  const [releasedAvro, presentAvro] = [fixture(`avro/${name}.avsc`), avroSchemaOf(name)];

  it('keeps every released field with its type, range and enum values, and requires no other', () => {
    const [released, present] = [RELEASED_SCHEMAS[name], SCHEMAS[name]].map((schema) =>
      z.toJSONSchema(schema, { io: 'input', override: ({ jsonSchema }) => delete jsonSchema.description }),
    );
    expect(present.required).toEqual(released.required);
    for (const [field, type] of Object.entries(released.properties))
      expect(present.properties[field], field).toEqual(type);
  });

  it('that the release wrote is read, as JSON and as Avro', () => {
    expect(records[name]).not.toEqual([]);
    for (const record of records[name]) {
      expect(SCHEMAS[name].parse(record)).toMatchObject(record);
      expect(resolved(forAvro(record), releasedAvro, presentAvro)).toMatchObject(forAvro(record));
    }
  });

  it('with the present fields is read by the release, as JSON and as Avro', () => {
    for (const record of records[name]) {
      const present = SCHEMAS[name].parse(record);
      expect(RELEASED_SCHEMAS[name].parse(present)).toEqual(record);
      expect(resolved(forAvro(present), presentAvro, releasedAvro)).toMatchObject(forAvro(record));
    }
  });
});

it('Record reads the results that the release wrote', () => {
  expect(records.reflection.map(readResult)).toMatchObject(records.reflection.map((result) => ({ result })));
});

it('the release reads the completed, failed and skipped results that Reflect makes now', async () => {
  const results = await Promise.all([
    ...SHAPES.map((event) => resultOf(event)),
    resultOf({ ...SHAPES[2], reflect: false }),
    failedResultOf(SHAPES[2]),
  ]);
  for (const result of results) {
    const read = RELEASED_SCHEMAS.reflection.parse(result);
    expect(result).toMatchObject(read);
    expect(resolved(forAvro(result), avroSchemaOf('reflection'), fixture('avro/reflection.avsc'))).toEqual(
      forAvro(read),
    );
  }
});
