import { join } from 'node:path';
import { builtinJudge } from '../judges/builtin/judge.js';
import type { Judge } from '../judges/judge.js';
import type { LlmClient } from '../judges/llm/client.js';
import type { Embeddings } from '../judges/llm/embeddings.js';
import type { Rubric } from '../judges/llm/rubric.js';
import { TokenBudget } from '../judges/llm/token-budget.js';
import { withPolicyService } from '../judges/policy-service.js';
import type { Patience, Surroundings } from '../judges/remote/remote-service.js';
import type { ReflectionPolicy } from '../reflection/reflect.js';
import { messageOf } from '../runtime/errors.js';
import { Misuse, type Settings } from '../settings/settings.js';

export interface Judging {
  policy: ReflectionPolicy;
  /** The critic's own client, if there is a critic. */
  llm: LlmClient | undefined;
  embeddings: Embeddings | undefined;
  patience: Patience;
}

/** The judge that the settings describe. `onOutage` is for when JUDGE_OUTAGE is unset. What is not used is not loaded. */
export async function judgingOf(
  settings: Settings,
  onOutage: Patience['onOutage'],
  surroundings: Surroundings,
): Promise<Judging> {
  const patience: Patience = {
    concurrency: settings.JUDGE_CONCURRENCY,
    timeoutMs: settings.JUDGE_TIMEOUT_MS,
    maxWaitMs: settings.JUDGE_MAX_WAIT_MS,
    onOutage: settings.JUDGE_OUTAGE ?? onOutage,
    retryBaseMs: 1000,
  };
  const { judge: scorer, llm } = await scorerOf(settings, patience, surroundings);
  const { POLICY_SERVICE_URL: url, SERVICE_JWT_SECRET: secret } = settings;
  const policy: ReflectionPolicy = {
    judge: url && secret ? withPolicyService(scorer, { url, secret, patience }, surroundings) : scorer,
    redact: settings.REDACT ?? [],
    dropText: !settings.KEEP_TEXT,
    selection: {
      sampleRate: settings.SAMPLE_RATE,
      apps: { include: settings.INCLUDE_APPS, exclude: settings.EXCLUDE_APPS },
      models: { include: settings.INCLUDE_MODELS, exclude: settings.EXCLUDE_MODELS },
    },
  };
  const { EMBEDDING_MODEL: model, EMBEDDING_URL: ownUrl, JUDGE_URL: judgeUrl } = settings;
  // The judge's key goes to the judge's server alone.
  const server = ownUrl
    ? { url: ownUrl, apiKey: settings.EMBEDDING_API_KEY }
    : { url: judgeUrl ?? '', apiKey: settings.JUDGE_API_KEY };
  if (!model) return { policy, llm, embeddings: undefined, patience };
  const { Embeddings } = await import('../judges/llm/embeddings.js');
  return { policy, llm, embeddings: new Embeddings({ ...server, model, patience }, surroundings), patience };
}

async function scorerOf(
  settings: Settings,
  patience: Patience,
  surroundings: Surroundings,
): Promise<{ judge: Judge; llm?: LlmClient }> {
  const { JUDGE_URL: url, JUDGE_MODEL: model, JUDGE_DAILY_TOKENS: tokensPerDay } = settings;
  if (!url || !model) return { judge: builtinJudge };
  const { createCritic } = await import('../judges/llm/critic.js');
  return createCritic(
    {
      url,
      model,
      apiKey: settings.JUDGE_API_KEY,
      rubric: await rubricOf(settings),
      maxInputChars: settings.JUDGE_MAX_INPUT_CHARS,
      maxTokens: settings.JUDGE_MAX_TOKENS,
      patience: { ...patience, requestsPerMinute: settings.JUDGE_REQUESTS_PER_MINUTE },
      budget:
        tokensPerDay === undefined
          ? undefined
          : new TokenBudget(join(settings.DATA_DIR, 'tokens-spent'), tokensPerDay),
    },
    surroundings,
  );
}

async function rubricOf({ JUDGE_RUBRIC: path }: Settings): Promise<Rubric> {
  const { DEFAULT_RUBRIC, readRubric } = await import('../judges/llm/rubric.js');
  try {
    return path ? readRubric(path) : DEFAULT_RUBRIC;
  } catch (error) {
    throw new Misuse(`JUDGE_RUBRIC: ${messageOf(error)}`);
  }
}
