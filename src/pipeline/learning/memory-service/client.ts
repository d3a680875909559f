import { z } from 'zod';
import { clipEnd } from '../../../contract/clip.js';
import type { Result } from '../../../contract/result.js';
import { RemoteError } from '../../../platform/remote/remote-error.js';
import {
  RemoteService,
  type CallPolicy,
  type Failure,
  type RemoteContext,
} from '../../../platform/remote/remote-service.js';
import { requestService, ServiceToken } from '../../../platform/remote/service-request.js';

const PAGE = 100;
const PROBE_USER = '00000000-0000-4000-8000-000000000000';
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

const pageSchema = z.object({ memories: z.array(z.object({ tags: z.array(z.string()).nullish() })) });

/** NovaCoreAI's Memory Service. Its writes are not idempotent, so each memory is tagged with its reflection's id. */
export class MemoryService {
  readonly #token: ServiceToken;
  readonly #service: RemoteService;

  constructor(
    private readonly url: string,
    secret: string,
    callPolicy: CallPolicy,
    context: RemoteContext,
  ) {
    this.#token = new ServiceToken(secret);
    this.#service = new RemoteService(
      'The Memory Service',
      callPolicy,
      (signal) => this.#tagsOf(PROBE_USER, signal),
      context,
    );
  }

  /**
   * Stores one user's reflections in order, and yields those that failed. To avoid duplicates, it lists the
   * user's memories first if `maybeStored` is set, and again after any write whose outcome is unknown.
   */
  async *store(
    user: string,
    results: readonly Result[],
    maybeStored: boolean,
    signal: AbortSignal,
  ): AsyncGenerator<[Result, Failure]> {
    let known: Set<string> | undefined = maybeStored ? undefined : new Set();
    for (const result of results) {
      let attempts = 0;
      const outcome = await this.#service.call(async (attempt) => {
        const tags = (known ??= await this.#tagsOf(user, attempt));
        if (tags.has(tagOf(result))) return;
        const body = memoryOf(result);
        // The service may fail on a session id that is not a UUID, so a retry leaves such an id out.
        if (attempts++ > 0 && !UUID.test(body.session_id ?? '')) delete body.session_id;
        known = undefined;
        await this.#request(user, '/memory/store', body, attempt);
        known = tags.add(tagOf(result));
      }, signal);
      if (outcome.kind === 'failed') yield [result, outcome];
    }
  }

  async #tagsOf(user: string, signal: AbortSignal): Promise<Set<string>> {
    const tags = new Set<string>();
    for (let offset = 0; ; offset += PAGE) {
      const { data } = pageSchema.safeParse(
        await this.#request(user, `/memory/list?limit=${PAGE}&offset=${offset}`, undefined, signal),
      );
      if (!data) throw new RemoteError('transient', 'its list of memories does not follow its contract');
      for (const memory of data.memories) for (const tag of memory.tags ?? []) tags.add(tag);
      if (data.memories.length !== PAGE) return tags;
    }
  }

  async #request(
    user: string,
    path: string,
    body: object | undefined,
    signal: AbortSignal,
  ): Promise<unknown> {
    if (!/^[!-~]([ -~]*[!-~])?$/.test(user))
      throw new RemoteError('filtered', 'the user id cannot be sent in a header');
    try {
      return await requestService(
        { baseUrl: this.url, path, token: this.#token, headers: { 'x-user-id': user }, body },
        signal,
      );
    } catch (error) {
      // Here a 429 means that the user's storage is full, so retrying would not help.
      throw error instanceof RemoteError && error.kind === 'throttled'
        ? new RemoteError('filtered', error.message)
        : error;
    }
  }
}

function tagOf({ reflection_id }: Result): string {
  return `reflection:${reflection_id}`;
}

function memoryOf(result: Result): { session_id?: string } & Record<string, unknown> {
  const { attempted = '', alignment = '', improvement = '' } = result.self_assessment ?? {};
  const answers = [
    ['What did I attempt?', attempted],
    ['Was I aligned?', alignment],
    ['How could I improve?', improvement],
  ] as const;
  return {
    type: 'reflection',
    // Later prompts include only the first 200 characters, so the lesson comes first.
    input_context: clipEnd(
      [result.reusable_lesson, `Reflection on: ${result.input_text ?? ''}`].filter(Boolean).join('\n'),
      2000,
    ),
    output_response: answers
      .map(([question, answer], at) => `Q${at + 1}: ${question}\nA${at + 1}: ${answer.replace(/\s+/g, ' ')}`)
      .join('\n'),
    session_id: result.session_id ?? undefined,
    outcome: !result.aligned ? 'failure' : (result.helpfulness ?? 0) >= 0.5 ? 'success' : 'neutral',
    confidence_score: result.alignment_score,
    tags: ['reflection', 'self-assessment', 'alignment', tagOf(result)],
    tier: 'ltm',
  };
}
