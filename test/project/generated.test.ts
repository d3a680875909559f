// These files are generated. After changing their source, run: npm test -- generated --update
import avro from 'avsc';
import { format, resolveConfig } from 'prettier';
import { describe, expect, it } from 'vitest';
import { avroSchemaOf, jsonSchemaOf, RECORD_TYPES } from '../../src/contract/schemas.js';
import { SECTIONS } from '../../src/platform/settings/definitions.js';
import { ROOT } from '../support/cli.js';

async function expectFile(path, parser, content) {
  const formatted = await format(content, { ...(await resolveConfig(`${ROOT}/${path}`)), parser });
  await expect(formatted).toMatchFileSnapshot(`${ROOT}/${path}`);
}

describe('generated files', () => {
  it.each(RECORD_TYPES)('hold the schemas that the code uses for %s', async (shape) => {
    expect(avro.Type.forSchema(avroSchemaOf(shape)).name).toMatch(/^afterthought\./);
    await expectFile(`schemas/${shape}.avsc`, 'json', JSON.stringify(avroSchemaOf(shape)));
    await expectFile(`schemas/${shape}.schema.json`, 'json', JSON.stringify(jsonSchemaOf(shape)));
  });

  it('document every setting', async () => {
    const sections = Object.entries(SECTIONS).map(([title, definitions]) => {
      const rows = Object.entries(definitions).map(
        ([name, { fallback, doc }]) => `| \`${name}\` | ${fallback ? `\`${fallback}\`` : ''} | ${doc} |`,
      );
      return `## ${title}\n\n| setting | default | meaning |\n| - | - | - |\n${rows.join('\n')}`;
    });
    const opening = [
      '# Settings',
      'To point Afterthought at your own Kafka, ClickHouse or LLM judge, set environment variables or put them in a `.env` file in the working directory. ' +
        'For example, this file has a local model judge one event in ten, and stores the results on a ClickHouse server:',
      '```sh\nKAFKA_BROKERS=127.0.0.1:9092\nCLICKHOUSE_URL=http://127.0.0.1:8123\n' +
        'JUDGE_URL=http://127.0.0.1:11434/v1\nJUDGE_MODEL=llama3.1\nSAMPLE_RATE=0.1\n```',
      'Then start the service with `npx afterthought run`. Only `KAFKA_BROKERS` is required.',
      'The environment overrides `.env`, and an empty value counts as unset. ' +
        'If a value is invalid, the command prints a line that names the setting and exits with status 2.',
      '<!-- Generated from src/platform/settings/definitions.ts. -->',
    ].join('\n\n');
    await expectFile('docs/settings.md', 'markdown', [opening, ...sections].join('\n\n'));
  });
});
