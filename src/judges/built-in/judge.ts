import { judgeId, type Judge } from '../judge.js';
import { loadModel } from './model/model.js';
import { WEIGHTS } from './model/weights.js';
import { RUBRIC, RULES_VERSION } from './rubric.js';
import { reachVerdict } from './verdict.js';

const model = loadModel(WEIGHTS);

/** A deterministic screen for broken replies. It needs no key, network or download. */
export const builtinJudge: Judge = {
  id: judgeId('builtin', 'screen', { weights: WEIGHTS, rubric: RUBRIC, rules: RULES_VERSION }),
  remote: false,
  judge: (exchange) => Promise.resolve({ kind: 'verdict', verdict: reachVerdict(exchange, model) }),
};
