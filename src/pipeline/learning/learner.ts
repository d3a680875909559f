import type { Judge } from '../../judges/judge.js';
import type { LlmClient } from '../../judges/llm/client.js';
import type { Priority } from '../../platform/remote/rate-limiter.js';
import type { Log } from '../../platform/runtime/log.js';
import type { Store } from '../../platform/store/store.js';
import type { Embedder } from './embedder.js';

/** The dependencies of the learning jobs. */
export interface Learner {
  store: Store;
  judge: Judge;
  /** Undefined when the built-in judge is used. */
  llm: LlmClient | undefined;
  embedder: Embedder;
  /** The share of sessions that go without a shared lesson, and whether only approved lessons are shared. */
  lessons: { holdout: number; needApproval: boolean };
  log: Log;
  signal: AbortSignal;
}

/** `embedsAs` is given by work that compares texts, and has the embedding model loaded for it. */
export type OpenLearner = (embedsAs?: Priority) => Promise<Learner>;
