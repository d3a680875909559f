import { describe, expect, it } from 'vitest';
import { inheritedSettings } from '../../src/cli/commands/demo.js';
import { parseSettings } from '../../src/platform/settings/settings.js';

const PAID = {
  JUDGE_URL: 'http://127.0.0.1:1/judge',
  JUDGE_RUBRIC: 'rubric.yaml',
  POLICY_SERVICE_URL: 'http://127.0.0.1:1/policy',
  EMBEDDING_URL: 'http://127.0.0.1:1/embeddings',
  EMBEDDING_MODEL: 'vectors',
};
const paidUnder = (file, options) => {
  const environment = { ...PAID, JUDGE_MODEL: 'judge', SERVICE_JWT_SECRET: 'secret' };
  const settings = parseSettings(inheritedSettings(environment, file, options));
  return Object.keys(PAID).filter((name) => settings[name]);
};

describe('the demo', () => {
  it("uses paid services only for the user's own file, or when it is asked to", () => {
    expect(paidUnder(undefined, {})).toEqual([]);
    expect(paidUnder(undefined, { useMyJudge: true })).toEqual(Object.keys(PAID));
    expect(paidUnder('mine.jsonl', {})).toEqual(Object.keys(PAID));
  });
});
