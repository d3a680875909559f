// Builds the cluster, the store and the judge from settings, for the service and for every command.
// Libraries that a command may not need are loaded on first use, which keeps the start of a command short.
import { join } from 'node:path';
import type { Judge } from './judges/judge.js';
import type { LlmClient, LlmOptions } from './judges/llm/client.js';
import type { Rubric } from './judges/llm/rubric.js';
import { TokenBudget } from './judges/llm/token-budget.js';
import { withPolicyService } from './judges/policy-service.js';
import type { StageContext } from './pipeline/context.js';
import type { Embedder } from './pipeline/learning/embedder.js';
import type { Learner } from './pipeline/learning/learner.js';
import type { ReflectionPolicy } from './pipeline/reflect/reflect.js';
import { Serializer } from './pipeline/serializer.js';
import type { Cluster } from './platform/kafka/driver/cluster.js';
import { securityOf } from './platform/kafka/driver/security.js';
import type { Priority } from './platform/remote/rate-limiter.js';
import type { CallPolicy, RemoteContext } from './platform/remote/remote-service.js';
import { FatalError, messageOf, UsageError } from './platform/runtime/errors.js';
import type { Log } from './platform/runtime/log.js';
import { retryUntilAvailable, type Runtime } from './platform/runtime/runtime.js';
import { DEFAULT_MODEL } from './platform/settings/definitions.js';
import { requireBrokers, type Settings } from './platform/settings/settings.js';
import { migrate } from './platform/store/migrations.js';
import { Store } from './platform/store/store.js';
import { pinWeekTimezone } from './platform/store/week-timezone.js';

export interface Judging {
  policy: ReflectionPolicy;
  /** The LLM judge's client. Undefined with the built-in judge. */
  llm: LlmClient | undefined;
  /** The embedding model, on a server or on this machine. Undefined if there is none. */
  embedder: () => Promise<Embedder | undefined>;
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

/** Without `embedsAs`, or while the model is not available, texts are compared by their words. */
export async function learnerOf(
  settings: Settings,
  { policy, llm, embedder: modelOf }: Judging,
  rest: Pick<Learner, 'store' | 'log' | 'signal'>,
  embedsAs?: Priority,
): Promise<Learner> {
  const { forEnglishOnly, hashedWords } = await import('./pipeline/learning/embedder.js');
  const model = embedsAs && (await modelOf());
  let embedder = model && (await model.load?.(embedsAs)) !== false ? model : hashedWords;
  if (embedder.name === `local:${DEFAULT_MODEL}`) embedder = forEnglishOnly(embedder);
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
  let embedder: Promise<Embedder | undefined> | undefined;
  return {
    policy,
    llm,
    callPolicy,
    embedder: () => (embedder ??= embedderOf(settings, { callPolicy, budget }, context)),
  };
}

async function embedderOf(
  settings: Settings,
  { callPolicy, budget }: Pick<LlmOptions, 'callPolicy' | 'budget'>,
  context: RemoteContext,
): Promise<Embedder | undefined> {
  const { embeddingModel, localEmbedder } = await import('./pipeline/learning/embedder.js');
  const { EMBEDDING_MODEL: model, EMBEDDING_URL: ownUrl, LOCAL_EMBEDDING_MODEL: name } = settings;
  if (!model) {
    const { LocalModel } = await import('./platform/embedding/local-model.js');
    return name === 'off'
      ? undefined
      : localEmbedder(new LocalModel({ name, hub: settings.HF_ENDPOINT }, context));
  }
  // Never send the judge's API key to a separate embedding server.
  const server = ownUrl
    ? { url: ownUrl, apiKey: settings.EMBEDDING_API_KEY }
    : {
        url: settings.JUDGE_URL ?? '',
        apiKey: settings.JUDGE_API_KEY,
        budget,
        backgroundBudget:
          budget &&
          new TokenBudget(join(settings.DATA_DIR, 'tokens-spent-on-embeddings'), budget.tokensPerDay / 10),
      };
  const { Embeddings } = await import('./judges/llm/embeddings.js');
  // Only optional work needs this server, so its outage is a notice.
  const health = context.health.asNotices((cause) => `Subjects and lessons wait: ${cause}`);
  return embeddingModel(new Embeddings({ ...server, model, callPolicy }, { ...context, health }));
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
