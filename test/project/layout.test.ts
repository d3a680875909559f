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
    ['contract/a.ts', "import '../platform/runtime/log.js'", ['contract may not import platform/runtime.']],
    [
      'pipeline/reflect/reflect.ts',
      "export * from '../../platform/store/store.js'",
      ['pipeline/reflect may not import platform/store.'],
    ],
    [
      'platform/kafka/group/a.ts',
      "await import('../../../judges/judge.js')",
      ['platform/kafka/group may not import judges.'],
    ],
    [
      'platform/kafka/driver/a.ts',
      "import '../group/member.js'",
      ['platform/kafka/driver may not import platform/kafka/group.'],
    ],
    [
      'pipeline/figures/a.ts',
      "import '../alerts/alerts.js'",
      ['pipeline/figures may not import pipeline/alerts.'],
    ],
    ['pipeline/a.ts', "import './record/stage.js'", ['pipeline may not import pipeline/record.']],
    ['pipeline/record/a.ts', "import 'kafkajs'", ['Only platform/kafka may import kafkajs.']],
    ['judges/a.ts', "import 'vitest/config'", ['vitest is not installed for users.']],
    ['new/a.ts', "import '../contract/ids.js'", ['Add the folder of new/a to LAYERS.']],
    ['pipeline/record/a.ts', "import '../../platform/kafka/driver/cluster.js'", []],
  ])('in %s, answers %j with %j', (file, code, expected) => {
    expect(complaints(file, code)).toEqual(expected);
  });
});
