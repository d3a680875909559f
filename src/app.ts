// Builds the cluster, the store and the judge from settings, for the service and for every command.
// Libraries that a command may not need are loaded on first use, which keeps the start of a command short.
import { join } from 'node:path';
import type { Judge } from './judges/judge.js';
import type { LlmClient, LlmOptions } from './judges/llm/client.js';
import type { Embeddings } from './judges/llm/embeddings.js';
import type { Rubric } from './judges/llm/rubric.js';
import { TokenBudget } from './judges/llm/token-budget.js';
import { withPolicyService } from './judges/policy-service.js';
import type { StageContext } from './pipeline/context.js';
import { embeddingModel, hashedWords } from './pipeline/learning/embedder.js';
import type { Learner } from './pipeline/learning/learner.js';
import type { ReflectionPolicy } from './pipeline/reflect/reflect.js';
import { Serializer } from './pipeline/serializer.js';
import type { Cluster } from './platform/kafka/driver/cluster.js';
import { securityOf } from './platform/kafka/driver/security.js';
import type { CallPolicy, RemoteContext } from './platform/remote/remote-service.js';
import { FatalError, messageOf, UsageError } from './platform/runtime/errors.js';
import type { Log } from './platform/runtime/log.js';
import { retryUntilAvailable, type Runtime } from './platform/runtime/runtime.js';
import { requireBrokers, type Settings } from './platform/settings/settings.js';
import { migrate } from './platform/store/migrations.js';
import { Store } from './platform/store/store.js';
import { pinWeekTimezone } from './platform/store/week-timezone.js';

export interface Judging {
  policy: ReflectionPolicy;
  /** The LLM judge's client. Undefined with the built-in judge. */
  llm: LlmClient | undefined;
  embeddings: Embeddings | undefined;
  callPolicy: CallPolicy;
}

export async function clusterOf(settings: Settings, log: Log): Promise<Cluster> {
  const brokers = requireBrokers(settings);
  const driver = await import('./platform/kafka/driver/cluster.js');
  try {
    return new driver.Cluster({ brokers, ...securityOf(settings), log });
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

export function storeOf(settings: Settings, options: { serve: boolean; log: Log }): Store {
  const { CLICKHOUSE_URL: url, DATA_DIR: dataDir, CLICKHOUSE_DATABASE: database } = settings;
  return new Store({ url, dataDir, database }, options);
}

export async function stageContextOf(
  settings: Settings,
  store: Store,
  runtime: Runtime,
  signal: AbortSignal,
): Promise<StageContext> {
  const { Metrics } = await import('./platform/runtime/metrics.js').catch((error: unknown) => {
    throw new FatalError(
      `The service cannot run here (${messageOf(error)}). Install without --omit=optional.`,
    );
  });
  let opened: ReturnType<StageContext['store']> | undefined;
  return {
    settings,
    runtime,
    signal,
    cluster: await clusterOf(settings, runtime.log),
    serializer: new Serializer(settings, runtime),
    metrics: new Metrics(),
    store: () =>
      (opened ??= retryUntilAvailable('store', runtime, signal, async () => {
        const { storeId } = await migrate(store);
        await pinWeekTimezone(store, settings.WEEK_TIMEZONE);
        return { store, storeId };
      })),
  };
}

export function learnerOf(
  settings: Settings,
  { policy, llm, embeddings }: Judging,
  rest: Pick<Learner, 'store' | 'log' | 'signal'>,
): Learner {
  const embedder = embeddings ? embeddingModel(embeddings) : hashedWords;
  const thresholds = {
    merge: settings.MERGE_SIMILARITY ?? embedder.thresholds.merge,
    insight: settings.RECALL_SIMILARITY ?? embedder.thresholds.insight,
    cue: Math.max(settings.RECALL_SIMILARITY ?? 0, embedder.thresholds.cue),
  };
  const lessons = { holdout: settings.LESSON_HOLDOUT, needApproval: settings.LESSON_APPROVAL === 'required' };
  return { ...rest, lessons, judge: policy.judge, llm, embedder: { ...embedder, thresholds } };
}

/** Builds the judge from the settings. `onOutage` is the default for when JUDGE_OUTAGE is unset. */
export async function judgingOf(
  settings: Settings,
  onOutage: CallPolicy['onOutage'],
  context: RemoteContext,
): Promise<Judging> {
  const callPolicy: CallPolicy = {
    concurrency: settings.JUDGE_CONCURRENCY,
    timeoutMs: settings.JUDGE_TIMEOUT_MS,
    maxWaitMs: settings.JUDGE_MAX_WAIT_MS,
    onOutage: settings.JUDGE_OUTAGE ?? onOutage,
    retryBaseMs: 1000,
  };
  const { JUDGE_DAILY_TOKENS: tokensPerDay } = settings;
  const budget = tokensPerDay
    ? new TokenBudget(join(settings.DATA_DIR, 'tokens-spent'), tokensPerDay)
    : undefined;
  const { judge: scorer, llm } = await scorerOf(settings, { callPolicy, budget }, context);
  const { POLICY_SERVICE_URL: url, SERVICE_JWT_SECRET: secret } = settings;
  const { JUDGE_INPUT_PRICE: input, JUDGE_OUTPUT_PRICE: output } = settings;
  const policy: ReflectionPolicy = {
    judge: url && secret ? withPolicyService(scorer, { url, secret, callPolicy }, context) : scorer,
    redact: settings.REDACT ?? [],
    dropText: !settings.KEEP_TEXT,
    prices: input === undefined || output === undefined ? undefined : { input, output },
    selection: {
      sampleRate: settings.SAMPLE_RATE,
      apps: { include: settings.INCLUDE_APPS, exclude: settings.EXCLUDE_APPS },
      models: { include: settings.INCLUDE_MODELS, exclude: settings.EXCLUDE_MODELS },
    },
  };
  const { EMBEDDING_MODEL: model, EMBEDDING_URL: ownUrl, JUDGE_URL: judgeUrl } = settings;
  // Never send the judge's API key to a separate embedding server.
  const server = ownUrl
    ? { url: ownUrl, apiKey: settings.EMBEDDING_API_KEY }
    : { url: judgeUrl ?? '', apiKey: settings.JUDGE_API_KEY, budget };
  if (!model) return { policy, llm, embeddings: undefined, callPolicy };
  const { Embeddings } = await import('./judges/llm/embeddings.js');
  return { policy, llm, embeddings: new Embeddings({ ...server, model, callPolicy }, context), callPolicy };
}

async function scorerOf(
  settings: Settings,
  { callPolicy, budget }: Pick<LlmOptions, 'callPolicy' | 'budget'>,
  context: RemoteContext,
): Promise<{ judge: Judge; llm?: LlmClient }> {
  const { JUDGE_URL: url, JUDGE_MODEL: model } = settings;
  if (!url || !model) return { judge: (await import('./judges/built-in/judge.js')).builtinJudge };
  const { createLlmJudge } = await import('./judges/llm/judge.js');
  return createLlmJudge(
    {
      url,
      model,
      apiKey: settings.JUDGE_API_KEY,
      rubric: await rubricOf(settings),
      maxInputChars: settings.JUDGE_MAX_INPUT_CHARS,
      maxTokens: settings.JUDGE_MAX_TOKENS,
      callPolicy: { ...callPolicy, requestsPerMinute: settings.JUDGE_REQUESTS_PER_MINUTE },
      extraBody: settings.JUDGE_EXTRA_BODY,
      budget,
    },
    context,
  );
}

async function rubricOf({ JUDGE_RUBRIC: path }: Settings): Promise<Rubric> {
  const { DEFAULT_RUBRIC, readRubric } = await import('./judges/llm/rubric.js');
  try {
    return path ? readRubric(path) : DEFAULT_RUBRIC;
  } catch (error) {
    throw new UsageError(`JUDGE_RUBRIC: ${messageOf(error)}`);
  }
}
