import { Linter } from 'eslint';
import { describe, expect, it } from 'vitest';
import { layout } from '../../.config/layout-rule.js';
import { ROOT } from '../support/cli.js';

const config = {
  files: ['**/*.ts'],
  plugins: { ours: { rules: { layout } } },
  rules: { 'ours/layout': 'error' },
};
const complaints = (file, code) =>
  new Linter({ cwd: ROOT }).verify(code, config, `${ROOT}/src/${file}`).map(({ message }) => message);

describe('the layout rule', () => {
  it.each([
    ['events/a.ts', "import '../runtime/log.js'", ['events may not import runtime.']],
    ['reflection/a.ts', "export * from '../store/store.js'", ['reflection may not import store.']],
    ['kafka/a.ts', "await import('../events/result.js')", ['kafka may not import events.']],
    ['roles/a.ts', "import 'kafkajs'", ['Only kafka may import kafkajs.']],
    ['judges/a.ts', "import 'vitest/config'", ['vitest is not installed for users.']],
    ['roles/a.ts', "import '../kafka/cluster.js'", []],
  ])('in %s, answers %j with %j', (file, code, expected) => {
    expect(complaints(file, code)).toEqual(expected);
  });
});
