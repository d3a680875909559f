import type { Priority } from '../remote/rate-limiter.js';
import { Child, type InChild } from '../runtime/child.js';
import { messageOf } from '../runtime/errors.js';
import type { Health } from '../runtime/health.js';
import { needsDownload, type ModelSource } from './files.js';
import type * as inference from './inference.js';

const RETRY_MS = 300_000;
const MODULE = 'platform/embedding/inference';

/** An embedding model that runs on this machine. Background work has a process of its own, so recall never waits for it. */
export class LocalModel {
  readonly #children: Record<'live' | 'background', InChild<typeof inference>>;
  #failedAt = -Infinity;

  constructor(
    readonly source: ModelSource,
    private readonly context: { health: Health; signal: AbortSignal },
  ) {
    this.#children = {
      live: new Child('live', context.signal).import(MODULE),
      background: new Child('background', context.signal).import(MODULE),
    };
  }

  /**
   * Whether the model can be used. If it cannot, a notice says why, and it is tried again after five minutes.
   * Live work does not wait for a download, which it only starts.
   */
  load(priority: Priority): Promise<boolean> {
    if (!needsDownload(this.source)) return this.#load(priority);
    const downloading = this.#load('background');
    return priority === 'background' ? downloading : Promise.resolve(false);
  }

  async #load(priority: Priority): Promise<boolean> {
    const { health, signal } = this.context;
    if (performance.now() < this.#failedAt + RETRY_MS) return false;
    try {
      await this.#childFor(priority).load(this.source);
      health.notice('embedding model', undefined);
      return true;
    } catch (error) {
      if (signal.aborted) return false;
      this.#failedAt = performance.now();
      health.notice(
        'embedding model',
        `The embedding model ${this.source.name} is not available: ${messageOf(error).replace(/\.$/, '')}. ` +
          'Until it is, new sessions get no subject, and lessons match by words. LOCAL_EMBEDDING_MODEL can name a folder that holds the model.',
      );
      return false;
    }
  }

  embed(texts: string[], priority: Priority): Promise<number[][]> {
    return this.#childFor(priority).embed(this.source, texts);
  }

  #childFor(priority: Priority): InChild<typeof inference> {
    return this.#children[priority === 'background' ? priority : 'live'];
  }
}
