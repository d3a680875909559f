import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { cli, start } from '../support/cli.js';
import { completion, judgeSettings, verdict } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { jsonLines, migratedFolder, scratchFile, scratchFolder } from '../support/scratch.js';

const casesOf = (count, changes = () => ({})) =>
  Array.from({ length: count }, (_, n) => ({
    event_id: `e${n}`,
    set: n % 2 ? 'ordinary' : 'failure',
    input_text: `Question ${n}?`,
    output_text: 'Recorded.',
    ...changes(n),
  }));
const fileOf = (rows) => scratchFile('cases.jsonl', jsonLines(rows));
const argsOf = (file, baseline, candidate, ...more) => [
  'experiment',
  file,
  '--baseline',
  baseline,
  '--candidate',
  candidate,
  ...more,
];
const judging = () =>
  serving(({ raw }) =>
    completion(
      verdict({ helpfulness: raw.includes('Poor reply') ? 1 : 5, reasoning: 'As the judge sees it.' }),
    ),
  );
/** A command that answers poorly in one set. */
const poorIn = (set) => `grep -q '"set":"${set}"' && echo Poor reply. || echo Good reply.`;
const isRunning = (pid) =>
  existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));

it('passes a fix, fails one that breaks ordinary replies, and needs no store', async () => {
  const [file, cwd] = [fileOf(casesOf(16)), scratchFolder()];
  const env = {
    ...judgeSettings(await judging()),
    JUDGE_INPUT_PRICE: '1',
    JUDGE_OUTPUT_PRICE: '1',
    SAMPLE_RATE: '0',
    KEEP_TEXT: 'false',
  };
  const fixed = await cli(argsOf(file, poorIn('failure'), 'echo Good reply.'), env, { cwd });
  expect(fixed).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/will judge 32 replies to 16 cases. That will cost about \$0.0/),
  });
  expect(fixed.stdout).toMatch(
    /failure +helpfulness +8 +0.000 +1.000 +\+1.000 .* better[^]*cost \$0.032[^]*gate passes[^]*Rose most[^]*Poor reply[^]*judge sees it[^]*Good reply/,
  );
  expect(readdirSync(cwd)).toEqual([]);

  const broken = await cli(argsOf(file, poorIn('failure'), poorIn('ordinary'), '--json'), env);
  expect(broken).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('helpfulness is worse in the set ordinary'),
  });
  expect(broken.rows.filter(({ finding }) => finding !== 'no clear change')).toMatchObject([
    { set: 'failure', finding: 'better' },
    { set: 'ordinary', change: -1, finding: 'worse' },
  ]);
});

it('gives a command the case without its reply and tool calls, and the judge what the command printed', async () => {
  const [judge, cwd] = [await judging(), scratchFolder()];
  const history = [
    { role: 'system', content: 'Be brief.' },
    { role: 'assistant', content: '[tool call] old_tool({})' },
    { role: 'tool', content: 'old result' },
  ];
  const input_text = '$(touch hit) `touch hit`; \' " touch hit';
  const file = fileOf(
    casesOf(1, () => ({
      input_text,
      history,
      documents: ['old document'],
      tool_calls: [{ name: 'old_tool' }],
    })),
  );
  const printed = JSON.stringify({
    output_text: 'New reply.',
    documents: ['new document'],
    tool_calls: [{ name: 'new_tool', result: 'done' }],
  });
  await cli(argsOf(file, 'cat > given; echo Plain reply.', `echo '${printed}'`), judgeSettings(judge), {
    cwd,
  });
  const given = readFileSync(join(cwd, 'given'), 'utf8');
  expect(JSON.parse(given)).toMatchObject({
    input_text,
    history: [history[0]],
    documents: [{ text: 'old document' }],
  });
  expect([given.match(/Recorded|old_tool|old result/), readdirSync(cwd)]).toEqual([null, ['given']]);
  expect(judge.callsWith('Plain reply.')[0].raw.match(/(old|new)[ _](tool|result|document)/g)).toEqual([
    'old document',
  ]);
  expect(
    judge
      .callsWith('New reply.')[0]
      .raw.match(/(old|new)[ _](tool|result|document)/g)
      .sort(),
  ).toEqual(['new document', 'new_tool']);
});

it('runs the sides in turns, within the limit', async () => {
  const cwd = scratchFolder();
  const logging = (side) => `echo ${side} >> order; sleep 0.02; echo - >> order; echo Fine.`;
  await cli(
    argsOf(fileOf(casesOf(2)), logging('b'), logging('c'), '--concurrency', '1', '--repeats', '2'),
    {},
    { cwd },
  );
  expect(readFileSync(join(cwd, 'order'), 'utf8').replaceAll('\n', '')).toBe('b-c-c-b-b-c-c-b-');
});

it.each([
  [
    `echo Half a reply; echo "No key sk-ant-api03-${'a1B2'.repeat(20)}" >&2; exit 3`,
    /exited with status 3[^]*No key \[REDACTED/,
  ],
  ['sleep 60', /gave no reply within 1 seconds/],
  ['yes', /printed more than 1 MiB/],
  ['no-such-program', /status 127[^]*not found/],
  [`echo '{"output_text": null}'`, /output_text that is not a string/],
])('counts a run of %s as failed, and gives it no score', async (command, error) => {
  const { code, stdout } = await cli(
    argsOf(fileOf(casesOf(2)), 'echo Fine.', command, '--timeout', command === 'sleep 60' ? '1' : '60'),
  );
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/^The candidate's command failed in 2 of 2 runs/),
  ]);
  expect(stdout).toMatch(error);
});

it.each(['SIGINT', 'SIGKILL'])(
  'leaves no child running after %s, and reports what is done if it can',
  async (signal) => {
    const cwd = scratchFolder();
    const command =
      'echo >> runs; [ $(wc -l < runs) -le 6 ] && echo Fine. || { sleep 300 & echo $! >> pids; wait; }';
    const running = start(argsOf(fileOf(casesOf(10)), command, command, '--concurrency', '1'), {}, { cwd });
    await expect.poll(() => readFileSync(join(cwd, 'pids'), 'utf8')).toMatch(/\d\n/);
    const pid = Number(readFileSync(join(cwd, 'pids'), 'utf8'));
    expect(isRunning(pid)).toBe(true);
    const { code, stdout } = await running.stop(signal);
    await expect.poll(() => isRunning(pid)).toBe(false);
    if (signal === 'SIGINT')
      expect([code, stdout]).toEqual([
        130,
        expect.stringMatching(/helpfulness[^]*covers the 3 of 10 cases(?![^]*gate passes)/),
      ]);
  },
);

it("keeps users' text as text in Markdown", async () => {
  const nasty = '```\n# Heading <img src=x> @someone \u001b[2J';
  const file = fileOf(casesOf(2, () => ({ set: 'a|b <b> @team', event_id: '```', input_text: nasty })));
  const { stdout } = await cli(
    argsOf(file, 'echo Poor reply.', "printf '```\\n![x](y)'", '--markdown'),
    judgeSettings(await judging()),
  );
  const outside = stdout.replace(/^```text\n(?:(?! {0,3}```).*\n)*```$/gm, '');
  expect(outside).toMatch(
    /^\| set \| metric[^]*\| a\\\|b \\<b\\> @\u2060team \| helpfulness[^]*### Rose most\s*$/,
  );
  expect(stdout).toMatch(/│ # Heading <img src=x> @someone \[2J/);
});

it('takes cases that someone typed, and refuses a bad row before it runs anything', async () => {
  const typed = scratchFile(
    'cases.csv',
    'My cases\n\nQuestion;Set\nWhere is my parcel?; Failure\n;\nWhat does it cost?;\n',
  );
  const { rows } = await cli(argsOf(typed, 'echo Fine.', 'echo Fine.', '--json'));
  expect(rows.filter(({ metric }) => metric === 'helpfulness').map(({ set }) => set)).toEqual([
    'failure',
    'all',
  ]);
  const cwd = scratchFolder();
  const bad = await cli(
    argsOf(fileOf([...casesOf(1), { output_text: 'No request.' }]), 'touch ran', 'touch ran'),
    {},
    { cwd },
  );
  expect([bad.code, bad.stderr, readdirSync(cwd)]).toEqual([2, expect.stringContaining('line 2'), []]);
});

it('reads what `cases` prints', async () => {
  const env = { DATA_DIR: migratedFolder() };
  await cli(['reflect', fileOf(casesOf(6))], env);
  const { stdout: input } = await cli(['cases', '--count', '4'], env);
  const { rows } = await cli(argsOf('-', 'echo Fine.', 'echo Fine.', '--json'), {}, { input });
  expect(rows.filter(({ metric }) => metric === 'helpfulness')).toMatchObject([
    { set: 'failure', cases: 2 },
    { set: 'ordinary', cases: 2 },
  ]);
});
