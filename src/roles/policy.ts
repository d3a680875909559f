import { builtinJudge } from '../judges/builtin/judge.js';
import type { ReflectionPolicy } from '../reflection/reflect.js';
import type { Settings } from '../settings/settings.js';

export function policyOf(settings: Settings): ReflectionPolicy {
  return { judge: builtinJudge, redact: settings.REDACT ?? [] };
}
