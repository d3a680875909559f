import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { readInteractions } from '../../src/pipeline/ingest/files/interactions.js';
import { cli } from '../support/cli.js';
import { jsonLines, scratchFile } from '../support/scratch.js';

async function rowsIn(content, fieldMap = undefined, chunkSize = 7) {
  const bytes = Buffer.from(content);
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkSize) }, (_, at) =>
    bytes.subarray(at * chunkSize, (at + 1) * chunkSize),
  );
  const rows = [];
  for await (const row of readInteractions(Readable.from(chunks), { defaultUserId: 'anonymous', fieldMap }))
    rows.push(row);
  return rows;
}
const outline = async (content, chunkSize = undefined) =>
  (await rowsIn(content, undefined, chunkSize)).map(
    (row) => `${row.line} ${row.detail ?? row.interaction.input_text}`,
  );

const EVENTS = [
  {
    event_id: '007',
    occurred_at: '2026-03-04 12:00:00',
    input_text: 'Größe, "XL"; 好?',
    output_text: 'Ja.\nGern 😀 ]}',
    history: [{ role: 'system', content: 'Kurz.' }],
    reflect: true,
  },
  { occurred_at: '2026-03-05 12:00:00', input_text: 'Hallo', output_text: '', reflect: false },
];
const COLUMNS = Object.keys(EVENTS[0]);
const cell = (value = '') =>
  `"${(typeof value === 'string' ? value : JSON.stringify(value).replace(/^(true|false)$/, (word) => word.toUpperCase())).replaceAll('"', '""')}"`;
const sheet = (delimiter, header = COLUMNS) =>
  [header, ...EVENTS.map((one) => COLUMNS.map((name) => cell(one[name])))]
    .map((row) => `${row.join(delimiter)}\n`)
    .join('');

describe('a file gives the same interactions', () => {
  it.each([
    [
      'as JSON Lines with a byte order mark, CRLF and blank lines',
      `\ufeff${jsonLines(EVENTS).replaceAll('\n', '\r\n\r\n')}`,
    ],
    ['as a JSON array', JSON.stringify(EVENTS)],
    ['as an indented array', JSON.stringify(EVENTS, null, 2)],
    ['as indented objects', EVENTS.map((one) => JSON.stringify(one, null, 2)).join('\n')],
    ['gzipped', gzipSync(jsonLines(EVENTS))],
    ['as CSV', sheet(',')],
    ['with a space after each comma', sheet(', ')],
    ['as TSV in UTF-16', Buffer.from(`\ufeff${sheet('\t')}`, 'utf16le')],
    ['in big-endian UTF-16, gzipped', gzipSync(Buffer.from(`\ufeff${sheet(',')}`, 'utf16le').swap16())],
    [
      'with semicolons, CRLF, a title, blank rows and other headers',
      `\ufeff"Export, March";;\n;;\n${sheet(';', ['Event ID', 'OCCURRED_AT', ' InputText', 'Output-Text', 'History', 'Reflect'])};;;;;\n\n`.replaceAll(
        '\n',
        '\r\n',
      ),
    ],
  ])('%s', async (_, content) => {
    const clean = (await rowsIn(jsonLines(EVENTS))).map((row) => row.interaction);
    expect(clean).toMatchObject([
      { event_id: '007', occurred_at: '2026-03-04T12:00:00.000Z' },
      { reflect: false },
    ]);
    expect((await rowsIn(content)).map((row) => row.interaction ?? row)).toEqual(clean);
  });

  it("with a data frame's 17.0 for an id, though not for a model", async () => {
    expect(await rowsIn('input_text,output_text,user_id,model\n 1.0,A,17.0,4.0\n')).toMatchObject([
      { interaction: { input_text: ' 1.0', user_id: '17', model: '4.0' } },
    ]);
  });

  it('under other column names, by a field map', async () => {
    expect(
      await rowsIn('Question,Answer\nQ,A\n', { input_text: 'question', output_text: 'answer' }),
    ).toMatchObject([{ interaction: { input_text: 'Q', output_text: 'A' } }]);
  });
});

describe('a bad row is reported with its line, and the rest go on', () => {
  it('in CSV', async () => {
    const csv =
      'Title\r\ninput_text,output_text\r\n"a\r\nb",1\r\nc,d,e\r\ncaf\xe9,1\r\n\r\nf\r\ng,5" nail\r\n"h,1\r\ni,1\r\n';
    expect(await outline(Buffer.from(csv, 'latin1'))).toEqual([
      '3 a\nb',
      expect.stringMatching(/^5 has 3 cells for 2/),
      expect.stringMatching(/^6 input_text: not valid UTF-8/),
      expect.stringMatching(/^8 output_text: is required/),
      '9 g',
      expect.stringMatching(/^10 a quote is never closed/),
    ]);
  });

  it('when an unquoted delimiter or a stray quote would shift cells unnoticed', async () => {
    expect(await outline('input_text,output_text,app\nHello, world,Hi,\nq,a,\n')).toEqual([
      expect.stringMatching(/^2 has 4 cells for 3/),
      '3 q',
    ]);
    expect(await outline('input_text\toutput_text\n"Hi\t1\nq\t2\nA 27"\t3\n"two\nlines"\t4\n')).toEqual([
      expect.stringMatching(/^2 a quote joins 3 lines/),
      '5 two\nlines',
    ]);
  });

  it('in a JSON array', async () => {
    const good = '{"input_text": "q", "output_text": "a"}';
    expect(await outline(`[\n${good},\n{oops},\n7,\n${good},\n{"input`)).toEqual([
      '2 q',
      expect.stringMatching(/^3 not valid JSON/),
      '4 expected a JSON object, received number',
      '5 q',
      expect.stringMatching(/^6 the JSON that starts here never ends/),
    ]);
  });

  it('when it is too large', async () => {
    expect(
      await outline(
        jsonLines([
          { input_text: 'x'.repeat(9e6), output_text: '' },
          { input_text: 'q', output_text: '' },
        ]),
        65_536,
      ),
    ).toEqual(['1 larger than 8388608 bytes', '2 q']);
  });
});

describe('a file', () => {
  it.each([
    ['frage,antwort\nq,a\n', 'FIELD_MAP'],
    ['PK\x03\x04', 'workbook'],
    [gzipSync(jsonLines(EVENTS)).subarray(0, 60), 'gzip data is damaged'],
  ])('that cannot be read at all says why: %#', async (content, message) => {
    await expect(rowsIn(content)).rejects.toThrow(message);
  });

  it('many times larger than the heap is streamed', async () => {
    const megabyte = gzipSync(`{"input_text": "${'x'.repeat(1e6)}"},`);
    const file = scratchFile(
      'big.json.gz',
      Buffer.concat([gzipSync('['), ...Array(200).fill(megabyte), gzipSync(']')]),
    );
    const done = await cli(['calibrate', file], {}, { nodeArgs: ['--max-old-space-size=64'] });
    expect(done.stderr).toContain('200 rows of 200 could not be read');
  });
});
