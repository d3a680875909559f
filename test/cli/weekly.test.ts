import { expect, it } from 'vitest';
import { cli, rowsOf } from '../support/cli.js';
import { events } from '../support/conversations.js';
import { completion, judgeSettings, verdict } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { jsonLines, migratedFolder, scratchFile } from '../support/scratch.js';

it('weekly breaks the figures down by version, tag and criterion, with their cost', async () => {
  const env = { DATA_DIR: migratedFolder() };
  const judge = await serving(() => completion(verdict({ criteria: { tone: 5 } })));
  const rows = events(6, (n) => ({
    app: n < 4 ? 'support' : 'shop',
    version: n % 2 ? 'v2' : 'v1',
    tags: { language: n === 0 ? 'de' : 'en' },
  }));
  await cli(['reflect', scratchFile('events.jsonl', jsonLines(rows))], {
    ...env,
    ...judgeSettings(judge),
    JUDGE_RUBRIC: scratchFile('rubric.yaml', 'criteria: { tone: Is it polite? }'),
    JUDGE_INPUT_PRICE: '0.15',
    JUDGE_OUTPUT_PRICE: '0.6',
  });

  const [{ cost }] = await rowsOf(['sql', 'SELECT max(cost_usd) AS cost FROM reflections'], env);
  expect(cost).toBeGreaterThan(0);
  expect(await rowsOf(['weekly', '--by', 'version', '--app', 'support'], env)).toMatchObject([
    { app: 'support', version: 'v1', completed: 2, cost_usd: expect.closeTo(2 * cost, 8) },
    { app: 'support', version: 'v2', completed: 2 },
  ]);
  expect(await rowsOf(['weekly', '--by', 'criterion', '--app', 'shop'], env)).toMatchObject([
    { criterion: 'tone', completed: 2, mean: 1, low: 1, high: 1 },
  ]);
  const { stdout } = await cli(['weekly', '--by', 'language'], env);
  expect(stdout).toMatch(/app +language +completed.*cost, USD/);
  expect(stdout).toMatch(/support +de +1 /);
  expect(await cli(['weekly', '--by', 'langauge'], env)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('The tags in use include language.'),
  });
});
