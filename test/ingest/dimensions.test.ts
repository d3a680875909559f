import { Readable } from 'node:stream';
import avro from 'avsc';
import { describe, expect, it } from 'vitest';
import { readResult } from '../../src/contract/result.js';
import { avroSchemaOf } from '../../src/contract/schemas.js';
import { builtinJudge } from '../../src/judges/built-in/judge.js';
import { parseFieldMap } from '../../src/pipeline/ingest/field-map.js';
import { readInteractions } from '../../src/pipeline/ingest/files/interactions.js';
import { normalise } from '../../src/pipeline/ingest/normalise.js';
import { findReflections } from '../../src/pipeline/record/look-ups.js';
import { cli } from '../support/cli.js';
import { jsonLines, migratedFolder } from '../support/scratch.js';
import { chatSpan, otlpAttributes, otlpBatch, splitOtlp } from '../support/spans.js';
import { migratedStore, resultOf } from '../support/store.js';

const PLAIN = { input_text: 'Q', output_text: 'A' };

function read(event, fieldMap = undefined) {
  const arrival = { place: 'here', time: 1772625600000, defaultUserId: 'anonymous' };
  const { interaction, leftOut } = normalise(event, {
    ...arrival,
    fieldMap: fieldMap && parseFieldMap(fieldMap),
  });
  return { interaction, found: [interaction.version, interaction.tags], leftOut };
}

describe("an event's own version and tags", () => {
  it.each([
    [{}, null, {}],
    [
      { version: 7, tags: { plan: ' pro ', seats: 3, trial: false, none: null } },
      '7',
      { plan: 'pro', seats: '3', trial: 'false' },
    ],
    [{ Version: 'v2', TAGS: ['vip', 'beta', ''] }, 'v2', { vip: 'true', beta: 'true' }],
    [{ version: '', tags: '{"plan": "pro"}' }, null, { plan: 'pro' }],
    [{ tags: { plan: 'free', a: 'b' }, 'tags.plan': 'pro' }, null, { plan: 'pro', a: 'b' }],
    [{ version: 'a', VERSION: 'b', tags: { cut: '\ud83d' } }, 'a', { cut: '\ufffd' }],
  ])('are read from %j', (fields, version, tags) => {
    const { found, leftOut } = read({ ...PLAIN, ...fields });
    expect([found, leftOut]).toEqual([[version, tags], []]);
  });

  it.each([
    ['an object as the version', { version: { major: 1 } }, 'version', 'wrong_type', 'The version'],
    ['a long version', { version: 'v'.repeat(257) }, 'version', 'too_long', '256'],
    ['a number as the tags', { tags: 5 }, 'tags', 'wrong_type', 'number'],
    ['an object in a list', { tags: [{}] }, 'tags', 'wrong_type', 'An item'],
    ['a nested value', { tags: { cart: [1] } }, 'tags', 'wrong_type', '"cart"'],
    ['a long value', { tags: { note: 'x'.repeat(257) } }, 'tags', 'too_long', '"note"'],
    ['a long name', { tags: ['x'.repeat(65)] }, 'tags', 'bad_name', '64'],
    ['the name __proto__', JSON.parse('{"tags": {"__proto__": "x"}}'), 'tags', 'bad_name', '__proto__'],
  ])('%s is left out and named, and changes nothing else', (_, fields, field, reason, named) => {
    const { interaction, leftOut } = read({ ...PLAIN, ...fields });
    expect(interaction).toEqual(read(PLAIN).interaction);
    expect(leftOut).toEqual([{ field, reason, detail: expect.stringContaining(named) }]);
  });

  it('keep the first 16 tags', () => {
    const words = Array.from({ length: 17 }, (_, at) => `t${at}`);
    const { interaction, leftOut } = read({ ...PLAIN, tags: words });
    expect(Object.keys(interaction.tags)).toEqual(words.slice(0, 16));
    expect(leftOut).toMatchObject([{ reason: 'too_many', detail: expect.stringContaining('"t16"') }]);
  });

  it('change neither the default id nor what the judge sees', async () => {
    const seen = [];
    const judge = {
      ...builtinJudge,
      judge: (exchange) => (seen.push(exchange), builtinJudge.judge(exchange)),
    };
    const bare = await resultOf(PLAIN, {}, { judge });
    const tagged = await resultOf({ ...PLAIN, version: 2, tags: ['vip'] }, {}, { judge });
    expect([tagged.event_id, seen[1]]).toEqual([bare.event_id, seen[0]]);
  });

  it.each([{ locale: 'de' }, '{"locale": "de"}'])('come from FIELD_MAP, with the context %j', (context) => {
    const event = {
      ...PLAIN,
      context,
      version: 'envelope-1',
      build: [4],
      labels: ['vip'],
      tags: { language: 'en' },
    };
    const map = 'tags.language=context.locale,version=build[0],tags=labels,tags.absent=nowhere';
    const { found, interaction } = read(event, map);
    expect(found).toEqual(['4', { language: 'de', vip: 'true' }]);
    expect(interaction.context).toEqual({ locale: 'de' });
  });
});

describe('a logged call', () => {
  const messages = [{ role: 'user', content: 'Q' }];
  const chat = { choices: [{ message: { content: 'A' } }] };
  const output = [{ role: 'assistant', content: 'A' }];
  const metadata = { prompt_version: '3', plan: 'pro', user_id: 'u1', cart: { items: 2 } };

  it.each([
    ['Chat Completions', { request: { messages, metadata }, response: chat }, '3', { plan: 'pro' }],
    ['messages and a response', { messages, metadata, response: chat }, '3', { plan: 'pro' }],
    ['messages alone', { messages: [...messages, ...output], metadata }, '3', { plan: 'pro' }],
    [
      'Responses',
      {
        request: { input: 'Q', prompt: { id: 'p' } },
        response: { output, prompt: { id: 'p', version: '8' }, metadata: { a: 'b' } },
      },
      '8',
      { a: 'b' },
    ],
    [
      'Anthropic',
      { request: { messages, metadata: { user_id: 'u1' } }, response: { content: 'A' }, tags: ['vip'] },
      null,
      { vip: 'true' },
    ],
    [
      'a call beside our own fields',
      { request: { messages, metadata }, response: chat, version: 9, tags: { a: 'b' } },
      '9',
      { a: 'b', plan: 'pro' },
    ],
  ])('gives its version and tags: %s', (_, event, version, tags) => {
    const { found, leftOut } = read(event);
    expect([found, leftOut]).toEqual([[version, tags], []]);
  });
});

describe('a span', () => {
  it.each([
    [{}, '2.0.1', {}],
    [{ 'gen_ai.agent.version': 'a1', 'tags.plan': 'pro' }, 'a1', { plan: 'pro' }],
    [{ 'gen_ai.agent.version': 'a1', 'gen_ai.prompt.version': 7 }, '7', {}],
    [
      {
        'llm.prompt_template.version': 'v1',
        'tag.tags': ['vip'],
        metadata: '{"plan": "pro", "ls_provider": "x", "thread_id": "t"}',
      },
      'v1',
      { vip: 'true', plan: 'pro' },
    ],
  ])('with %j gives the same from a batch and alone', (attributes, version, tags) => {
    const span = chatSpan('s1', 'Q', 'A');
    span.attributes.push(...otlpAttributes(attributes));
    const batch = otlpBatch(span);
    const { resource } = batch.resourceSpans[0];
    resource.attributes.push(
      ...otlpAttributes({ 'service.version': '2.0.1', 'deployment.environment.name': 'live' }),
    );
    const expected = [version, { ...tags, environment: 'live' }];
    expect(read(JSON.parse(JSON.stringify(splitOtlp(batch).events[0]))).found).toEqual(expected);
    expect(read({ ...span, resource }).found).toEqual(expected);
  });
});

describe('a table', () => {
  async function rowOf(header, cells, fieldMap = undefined) {
    const bytes = Readable.from([Buffer.from(`input_text,output_text,${header}\nQ,A,${cells}\n`)]);
    for await (const row of readInteractions(bytes, { defaultUserId: 'anonymous', fieldMap })) return row;
  }

  it.each([
    ['version,tags.language', '1.10,de', '1.10', { language: 'de' }],
    [
      ' VERSION , Tags . Language ,TAG:PLAN,tags[userKind]',
      ' v2 , de ,NULL,TRUE',
      'v2',
      { language: 'de', userKind: 'true' },
    ],
    ['Tags', '"{""plan"": ""True"", ""seats"": 3}"', null, { plan: 'True', seats: '3' }],
    ['tags', `"{'plan': 'pro', 'trial': False, 'team': None}"`, null, { plan: 'pro', trial: 'false' }],
    ['tags', `"['vip', ""it's""]"`, null, { vip: 'true', "it's": 'true' }],
    ['tags', '"vip, language=de"', null, { vip: 'true', language: 'de' }],
    ['tags,version,tags.plan,tags.plan', ',,pro,', null, { plan: 'pro' }],
  ])('with the columns %s gives them', async (header, cells, version, tags) => {
    const { interaction, leftOut } = await rowOf(header, cells);
    expect([interaction.version, interaction.tags, leftOut]).toEqual([version, tags, []]);
  });

  it('keeps a row whose tags are broken JSON', async () => {
    expect(await rowOf('tags', '{"plan')).toMatchObject({
      kind: 'interaction',
      leftOut: [{ reason: 'wrong_type' }],
    });
  });

  it('leaves a column alone that FIELD_MAP reads as another field', async () => {
    expect((await rowOf('tags', 'shop', { app: 'tags' })).interaction.app).toBe('shop');
  });
});

describe('a result', () => {
  it.each([true, false])('has its tags masked, with reflect: %s', async (reflect) => {
    const key = `sk-${'Ab1'.repeat(10)}`;
    const tags = { note: `key ${key}`, password: 'hunter', who: 'a@b.example', secret: true, [key]: true };
    expect((await resultOf({ ...PLAIN, reflect, tags }, {}, { redact: ['email'] })).tags).toEqual({
      note: 'key [REDACTED:api_key]',
      password: '[REDACTED:secret]',
      who: '[REDACTED:email]',
      secret: 'true',
      '[REDACTED:api_key]': 'true',
    });
  });

  it("keeps tags that are named like an object's methods, through JSON, Avro and SQL", async () => {
    const tags = { constructor: 'a', toString: 'b', hasOwnProperty: 'c', toJSON: 'd', "it's": 'é' };
    const result = await resultOf({ ...PLAIN, version: 'v1', tags }, { cost_usd: 0.25 });
    const type = avro.Type.forSchema(avroSchemaOf('reflection'));
    const { store, record } = await migratedStore();
    await record([result]);
    for (const copy of [
      readResult(JSON.parse(JSON.stringify(result))).result,
      type.fromBuffer(type.toBuffer(result)),
      ...(await findReflections(store, {})),
    ])
      expect([copy.version, Object.entries(copy.tags), copy.cost_usd]).toEqual([
        'v1',
        Object.entries(tags),
        0.25,
      ]);
  });
});

it('`reflect` names a bad tag once and exits with 0, and `status` shows the good ones', async () => {
  const env = { DATA_DIR: migratedFolder() };
  const rows = ['e1', 'e2'].map((event_id) => ({
    ...PLAIN,
    event_id,
    version: 3,
    tags: { plan: 'pro', cart: {} },
  }));
  const { code, stderr } = await cli(['reflect', '-'], env, { input: jsonLines(rows) });
  expect([code, stderr.match(/line \d: The tag "cart"/g)]).toEqual([0, ['line 1: The tag "cart"']]);
  expect(stderr).toContain('left out of 2 rows');
  expect((await cli(['status', 'e2'], env)).stdout).toMatch(/version +3\ntags +plan=pro\n/);
});
