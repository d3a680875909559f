// These files are generated. After changing their source, run: npm test -- generated --update
import avro from 'avsc';
import { format, resolveConfig } from 'prettier';
import { describe, expect, it } from 'vitest';
import { avroSchemaOf, jsonSchemaOf, RECORD_TYPES } from '../../src/contract/schemas.js';
import { SECTIONS } from '../../src/settings/definitions.js';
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
    const opening =
      '# Settings\n\nSettings come from the environment, and then from a `.env` file in the working directory. An empty value counts as unset. ' +
      'A bad value stops the start with a line that names the setting, and exit status 2.\n\n<!-- Generated from src/settings/definitions.ts. -->';
    await expectFile('docs/settings.md', 'markdown', [opening, ...sections].join('\n\n'));
  });
});
