import { Hono, type Context } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { z } from 'zod';
import { DEFAULT_APP } from '../contract/interaction.js';
import { isJsonObject, parseJson } from '../contract/json.js';
import type { Learner } from '../pipeline/learning/learner.js';
import type { MetaOutcome } from '../pipeline/learning/meta-reflection.js';
import { RecallCache } from '../pipeline/learning/recall-cache.js';
import { recall, RECALL_DEFAULTS } from '../pipeline/learning/recall.js';
import type { Store } from '../platform/store/store.js';
import { amount, fromTexts, name, readParameters } from '../queries/parameters.js';

interface Backend {
  defaultUser: string;
  /** Rejects when the store or the judge does not answer in time. */
  learner: (signal: AbortSignal, context: Context) => Promise<Learner>;
  metaReflect: (user: string) => Promise<MetaOutcome>;
}

const RECALL_TIMEOUT_MS = 10_000;

/** Opens the store for a request. Its queries do not run once the client has gone. */
export type StoreFor = (context: Context) => Promise<Store>;

/** The parameters in a request's address. Empty ones count as absent. */
export function inAddress(context: Context, shape: z.ZodRawShape): Record<string, unknown> {
  const given = Object.entries(context.req.queries()).map(
    ([key, texts]) => [key, texts.filter(Boolean)] as const,
  );
  return fromTexts(shape, Object.fromEntries(given.filter(([, texts]) => texts.length > 0)));
}

export function parameters<Shape extends z.ZodRawShape>(
  context: Context,
  shape: Shape,
  body: object = {},
): z.infer<z.ZodObject<Shape>> {
  const inBody = Object.entries(body).filter(([, value]) => value !== '');
  return readParameters(shape, { ...inAddress(context, shape), ...Object.fromEntries(inBody) });
}

/**
 * An empty body counts as an empty object. Hono's own limit fails on a body without a Content-Length, unless its
 * server may replace the global Request, which a library must not do.
 */
export async function jsonBody(context: Context, maxBytes = 10_000): Promise<unknown> {
  const stream: ReadableStream<Uint8Array> | null = context.req.raw.body;
  const chunks = [];
  let size = 0;
  // Cancelling the stream would close the connection before the refusal is sent.
  for await (const chunk of stream?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size > maxBytes)
      throw new HTTPException(413, { message: `The body is larger than ${maxBytes} bytes.` });
    chunks.push(chunk);
  }
  const body = parseJson(new TextDecoder().decode(Buffer.concat(chunks)) || '{}');
  if (body.kind === 'value') return body.value;
  throw new HTTPException(400, { message: `The body must be a JSON object, but is ${body.detail}.` });
}

export function learningRoutes({ defaultUser, learner, metaReflect }: Backend): Hono {
  const routes = new Hono();
  const cache = new RecallCache();
  routes
    .get('/api/insights', async (context) => {
      const { q, max_chars, ...rest } = parameters(context, {
        q: z.string(),
        user: name.default(defaultUser),
        app: name.default(DEFAULT_APP),
        session: name.optional(),
        limit: amount(50).default(RECALL_DEFAULTS.limit),
        max_chars: amount(100_000).default(RECALL_DEFAULTS.maxChars),
      });
      const query = { query: q, maxChars: max_chars, ...rest };
      return context.json(
        await recall(await learner(AbortSignal.timeout(RECALL_TIMEOUT_MS), context), query, cache),
      );
    })
    .post('/api/meta-reflections', async (context) => {
      const body = await jsonBody(context);
      if (!isJsonObject(body)) throw new HTTPException(400, { message: 'The body must be a JSON object.' });
      const { user_id, user } = parameters(
        context,
        { user_id: name.optional(), user: name.optional() },
        body,
      );
      const outcome = await metaReflect(user_id ?? user ?? defaultUser);
      if (outcome.kind === 'failed') return context.json({ error: outcome.detail }, 502);
      return context.json(
        outcome.kind === 'completed' ? outcome.summary : { user_id: outcome.user_id, items: 0 },
      );
    });
  return routes;
}
