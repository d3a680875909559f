import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { cli, rowsOf } from '../support/cli.js';
import { event, events } from '../support/conversations.js';
import { completion, judgeSettings, verdict } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { jsonLines, migratedFolder, scratchFile, scratchFolder } from '../support/scratch.js';

describe('without a broker', () => {
  const env = { DATA_DIR: migratedFolder() };
  const history = [{ role: 'system', content: 'Be brief.\u001b[2J' }];
  const file = scratchFile('talks.jsonl', jsonLines(events(60, () => ({ history }))));

  it('three commands lead from a file to a corrected figure', async () => {
    const scores = await rowsOf(['reflect', file], env);
    const [first, second] = await rowsOf(['review', '--next', '2'], env);

    // The first reply is rated, undone and rated again. The second is skipped, and Delete is pressed at the end.
    const review = await cli(['review', '--rater', 'r1'], env, {
      input: `55u1u12s${'24'.repeat(29)}\u001b[3~`,
    });
    expect(review.stdout).toContain('system\n  │ Be brief.[2J\n');
    expect(review.stdout).toContain('0 rated. 30 more for a figure.');
    expect(review.stdout).toMatch(/30 rated\. That is enough .* shows it\.\n$/);
    expect(scores.filter(({ helpfulness }) => review.stdout.includes(helpfulness.toFixed(2)))).toEqual([]);
    const query = `SELECT helpfulness, clarity FROM feedback WHERE rater = 'r1' AND event_id IN ('${first.event_id}', '${second.event_id}') ORDER BY occurred_at`;
    expect(await rowsOf(['sql', query], env)).toEqual([
      { helpfulness: 0, clarity: 0.25 },
      { helpfulness: null, clarity: null },
    ]);

    const { stdout } = await cli(['weekly'], env);
    expect(stdout).toMatch(/helpfulness +corrected +clarity +corrected +ratings/);
    expect(stdout).toMatch(
      /the judge is too generous about helpfulness, by 0\.\d\d\. It says 0\.\d\d, and 30 ratings by people say 0\.24/,
    );
  });

  it('calibrate uses the stored reviews', async () => {
    const [helpfulness] = await rowsOf(['calibrate'], env);
    expect(helpfulness).toMatchObject({ score: 'helpfulness', rows: 30, judge: { low: expect.any(Number) } });
    expect(helpfulness.bias.low).toBeGreaterThan(0.2);
    expect(helpfulness.worst[0].reasoning).toMatch('No defect was found.');
  });

  it('feedback stores the good rows of a file, and names the bad ones', async () => {
    const ratings = scratchFile(
      'ratings.csv',
      'event_id,kind,helpfulness\ne59,,4\ne58,thumb,1\nunknown,thumb,0\n',
    );
    expect(await cli(['feedback', ratings], env)).toMatchObject({
      code: 1,
      stdout: 'Stored 2 thumbs.\n',
      stderr: expect.stringMatching(
        /line 2: helpfulness: 4 is not on the scale from 0 to 1.*--scale 1-5.*feedback on 1 event that it does not have/s,
      ),
    });
    expect(await rowsOf(['feedback', ratings, '--scale', '1-5'], env)).toMatchObject([
      { reviews: 1, thumbs: 2, refused: 0 },
    ]);
  });

  it('try shows new scores beside the stored ones, with what is sent and what it costs', async () => {
    const server = await serving(() => completion(verdict({ reasoning: 'It misses the fee.' })));
    const llm = { ...judgeSettings(server), JUDGE_INPUT_PRICE: '1', JUDGE_OUTPUT_PRICE: '2' };
    const one = scratchFile('one.jsonl', jsonLines([event(1), event(59)]));
    const { stdout } = await cli(['try', one, '--last', '1', '--show-prompt'], { ...env, ...llm });
    expect(stdout).toMatch(
      /reasoning +It misses the fee\..*now +0\.750 +1\.000\nstored, by builtin.*review +0\.750 +-\n/s,
    );
    expect(stdout).toContain('700 input and 300 output tokens, for $0.0013');
    for (const { content } of server.calls[0].body.messages)
      expect(stdout).toContain(content.split('\n').at(-1));

    const stored = await rowsOf(['try', '--last', '3'], { ...env, ...llm });
    expect(stored).toMatchObject(
      Array(3).fill({ helpfulness: 0.75, stored: [{ judge: expect.stringMatching('^builtin') }] }),
    );
    expect((await rowsOf(['status'], env))[0].judges).toHaveLength(1);

    const unused = scratchFolder();
    expect(await rowsOf(['try', one], { DATA_DIR: unused })).toHaveLength(2);
    expect(readdirSync(unused)).toEqual([]);
  });
});

it('rescore reaches imported rows without a broker, once, and keeps what masking and clipping did to them', async () => {
  const server = await serving(() => completion());
  const env = { DATA_DIR: migratedFolder() };
  const rows = [
    event(0, { output_text: `Use the key sk-proj-${'a1B2c3D4e5'.repeat(5)}.` }),
    event(1, { context: { page: 'word '.repeat(3500) } }),
    event(2, { reflect: false }),
  ];
  await rowsOf(['reflect', scratchFile('old.jsonl', jsonLines(rows))], env);
  const rescore = async () => (await rowsOf(['rescore'], { ...env, ...judgeSettings(server) }))[0];
  expect(await rescore()).toMatchObject({ in_topic: 0, in_store: 2, missing: 1, completed: 2 });
  expect(await rescore()).toMatchObject({ already_done: 2, to_judge: 0 });
  expect(server.calls).toHaveLength(2);
  const query = "SELECT concerns, truncated FROM reflections WHERE judge LIKE 'llm%' ORDER BY event_id";
  expect(await rowsOf(['sql', query], env)).toEqual([
    { concerns: ['leaked_secret'], truncated: false },
    { concerns: [], truncated: true },
  ]);
});

it("no command sends a forgotten user's row of a file to the judge", async () => {
  const server = await serving(() => completion());
  const env = { DATA_DIR: migratedFolder(), ...judgeSettings(server) };
  const rows = [0, 1, 2, 3].map((n) =>
    event(n, { human: { helpfulness: n }, ...(n === 0 && { user_id: 'leaver', input_text: 'PRIVATE' }) }),
  );
  const file = scratchFile('rated.jsonl', jsonLines(rows));
  await rowsOf(['forget', 'leaver'], env);
  for (const command of ['reflect', 'try', 'calibrate'])
    expect((await cli([command, file], env)).stderr).toContain('Left out 1 row of forgotten users');
  expect(server.calls).toHaveLength(9);
  expect(server.callsWith('PRIVATE')).toEqual([]);
});
