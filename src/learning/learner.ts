import type { Judge } from '../judges/judge.js';
import type { LlmClient } from '../judges/llm/client.js';
import type { Log } from '../runtime/log.js';
import type { Store } from '../store/store.js';
import type { Embedder } from './embedder.js';

/** What the learning jobs work with. */
export interface Learner {
  store: Store;
  judge: Judge;
  /** Undefined under the built-in judge. */
  llm: LlmClient | undefined;
  embedder: Embedder;
  log: Log;
  signal: AbortSignal;
}
