import { Linter } from 'eslint';
import { describe, expect, it } from 'vitest';
import { backwardEntries, layout } from '../../.config/layout-rule.js';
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
    ['contract/a.ts', "import '../runtime/log.js'", ['contract may not import runtime.']],
    ['reflect/reflect.ts', "export * from '../store/store.js'", ['reflect/reflect may not import store.']],
    [
      'kafka/group/a.ts',
      "await import('../../contract/result.js')",
      ['kafka/group may not import contract.'],
    ],
    ['kafka/driver/a.ts', "import '../group/member.js'", ['kafka/driver may not import kafka/group.']],
    ['figures/a.ts', "import '../alerts/alerts.js'", ['figures may not import alerts.']],
    ['record/a.ts', "import 'kafkajs'", ['Only kafka may import kafkajs.']],
    ['judges/a.ts', "import 'vitest/config'", ['vitest is not installed for users.']],
    ['record/a.ts', "import '../kafka/driver/cluster.js'", []],
  ])('in %s, answers %j with %j', (file, code, expected) => {
    expect(complaints(file, code)).toEqual(expected);
  });

  it('refuses a table of imports that holds a cycle', () => {
    expect(backwardEntries({ a: ['c'], b: ['a'], c: ['b'] })).toEqual([['a', 'c']]);
  });
});
