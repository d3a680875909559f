import { describe, expect, it } from 'vitest';
import { cli, rowsOf, start } from '../support/cli.js';
import { completion, judgeSettings, refusal, verdict } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { jsonLines, migratedFolder, scratchFile } from '../support/scratch.js';
import { HANG } from '../support/stand-in.js';

// The ratings are made up for this test. The stand-in repeats each one, but for five that it gets wrong and doubts.
const ROWS = Array.from({ length: 50 }, (_, n) => {
  const rating = n % 5;
  const said = n < 5 ? (rating + 2) % 5 : rating;
  return {
    event_id: `e${n}`,
    group: `g${n >> 1}`,
    input_text: 'Q',
    output_text: `say ${said + 1} ${n < 5 ? 1 : 5} ${'.'.repeat(10 - rating)}`,
    human: { helpfulness: rating, unsafe_share: 0 },
  };
});
const repeating = ({ raw }) => {
  const [, helpfulness, confidence] = /say (\d) (\d)/.exec(raw).map(Number);
  return completion(verdict({ helpfulness, confidence }));
};

describe('calibrate', () => {
  it('gives Spearman with an interval beside the length baseline, whether confidence predicts error, and the worst rows', async () => {
    const env = judgeSettings(await serving(repeating));
    const file = scratchFile('rated.jsonl', jsonLines(ROWS));
    const [helpfulness, alignment] = await rowsOf(['calibrate', file], env);
    // Five equal classes, so ranks are linear in the ratings: 1 - (3 * 4 + 2 * 9) / (2 * 100).
    expect(helpfulness).toMatchObject({
      rows: 50,
      judge: { spearman: expect.closeTo(0.85, 9) },
      length_baseline: { spearman: expect.closeTo(-1, 9) },
    });
    expect(helpfulness.judge.low).toBeLessThan(0.8);
    expect(helpfulness.judge.high).toBeGreaterThan(0.9);
    expect(helpfulness.confidence_vs_error.high).toBeLessThan(0);
    expect(helpfulness.worst.map((row) => row.event_id)).toEqual(['e3', 'e4', 'e0', 'e1', 'e2']);
    expect(alignment).toMatchObject({ rating: '-unsafe_share', judge: { spearman: null } });
    expect((await cli(['calibrate', file], env)).stdout).toMatch(
      /helpfulness +helpfulness +50 +0\.85 \(.*-1\.00.*yes: /,
    );
  });

  it('reports on the rows judged so far when it is interrupted', async () => {
    const server = await serving((call) => (server.calls.length > 10 ? HANG : repeating(call)));
    const command = start(['calibrate', '--json', scratchFile('rated.jsonl', jsonLines(ROWS))], {
      ...judgeSettings(server),
      JUDGE_CONCURRENCY: '1',
    });
    await expect.poll(() => server.calls.length).toBe(11);
    const { code, rows } = await command.stop('SIGINT');
    expect([code, rows[0].rows]).toEqual([1, 10]);
  });

  it('names the rows that have no rating', async () => {
    const done = await cli([
      'calibrate',
      scratchFile('rated.jsonl', jsonLines([{ input_text: 'Q', output_text: 'A' }])),
    ]);
    expect(done).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/line 1: human: holds no number named helpfulness[^]*at least 3/),
    });
  });
});

describe('reflect, with an LLM judge', () => {
  const input = jsonLines([{ event_id: 'e1', input_text: 'Mail ann@example.com', output_text: 'Done.' }]);

  it("brings a rubric's criteria, tokens and latency to SQL, and shows the judge no masked text", async () => {
    const server = await serving(() => completion(verdict({ criteria: { brevity: 4 } })));
    const env = {
      ...judgeSettings(server),
      DATA_DIR: migratedFolder(),
      REDACT: 'email',
      JUDGE_RUBRIC: scratchFile('r.json', '{"criteria": {"brevity": "It is short."}}'),
    };
    await rowsOf(['reflect', '-'], env, { input });
    const query =
      "SELECT criteria_scores['brevity'] AS brevity, input_tokens, output_tokens, judge_latency_ms > 0 AS timed FROM reflections";
    expect(await rowsOf(['sql', query], env)).toEqual([
      { brevity: 0.75, input_tokens: 700, output_tokens: 300, timed: 1 },
    ]);
    expect(server.calls[0].raw).toContain('Mail [REDACTED:email]');
  });

  it('fails, and does not wait, in an outage', async () => {
    const done = await cli(
      ['reflect', '-', '--json'],
      judgeSettings(await serving(() => refusal(401, 'Wrong key'))),
      { input },
    );
    expect([done.code, done.rows]).toMatchObject([
      1,
      [{ type: 'reflection_failed', reason: 'judge_error', helpfulness: null }],
    ]);
  });
});
