import avro from 'avsc';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { readResult, resultSchema } from '../../src/contract/result.js';
import { avroRecord, avroSchemaOf, RECORD_SCHEMAS } from '../../src/contract/schemas.js';
import { failedResultOf, resultOf } from '../support/store.js';
import { fixture } from './fixtures.js';
import { SHAPES } from './inputs.js';
import { RELEASED_SCHEMAS } from './version-1/schemas.js';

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
    const [released, present] = [RELEASED_SCHEMAS[name], RECORD_SCHEMAS[name]].map((schema) =>
      z.toJSONSchema(schema, { io: 'input', override: ({ jsonSchema }) => delete jsonSchema.description }),
    );
    expect(present.required).toEqual(released.required);
    for (const [field, type] of Object.entries(released.properties))
      expect(present.properties[field], field).toEqual(type);
  });

  it('that the release wrote is read, as JSON and as Avro', () => {
    expect(records[name]).not.toEqual([]);
    for (const record of records[name]) {
      expect(RECORD_SCHEMAS[name].parse(record)).toMatchObject(record);
      expect(resolved(forAvro(record), releasedAvro, presentAvro)).toMatchObject(forAvro(record));
    }
  });

  it('with the present fields is read by the release, as JSON and as Avro', () => {
    for (const record of records[name]) {
      const present = RECORD_SCHEMAS[name].parse(record);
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

it.each([
  ['a map', z.record(z.string(), z.string()).default({}), {}],
  ['a list', z.array(z.string()).default([]), []],
  ['a nullable number', z.number().nullable().default(null), null],
  ['a nullable flag that is not null by default', z.boolean().nullable().default(true), true],
])('a new field that is %s gets its default when an old result is read', (_, field, expected) => {
  const grown = resultSchema.extend({ added: field });
  const [old] = records.reflection;
  expect(grown.parse(old).added).toEqual(expected);
  const grownAvro = { namespace: 'afterthought', ...avroRecord(grown, 'reflection') };
  expect(resolved(forAvro(old), fixture('avro/reflection.avsc'), grownAvro).added).toEqual(expected);
});
