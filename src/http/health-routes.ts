import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { StageContext } from '../pipeline/context.js';
import { weekStates } from '../pipeline/figures/refresh.js';
import { countWaiting } from '../pipeline/sessions/queue.js';
import { idleSinceOf } from '../pipeline/sessions/stage.js';
import { allLags, lagOf } from '../pipeline/watermark.js';
import { headerText } from '../platform/kafka/driver/records.js';
import { scanTopic } from '../platform/kafka/group/leader-election.js';
import { messageOf } from '../platform/runtime/errors.js';
import { finishesWithin } from '../platform/runtime/runtime.js';
import { sharedCall } from '../platform/runtime/waiting.js';
import type { Store } from '../platform/store/store.js';
import { readNotWatched } from '../queries/questions/alerts.js';
import type { DeadLetters, Lag } from '../queries/views/responses.js';
import { subscriptionOf, temporaryGroupId } from '../topology.js';

const MAX_OFFSETS_SCANNED = 6000;
const LAG_TIMEOUT_MS = 4000;
const SCAN_TIMEOUT_MS = 30_000;

/** The routes of the Health view. Pages that ask at the same time share one answer. */
export function healthRoutes(context: StageContext, store: () => Promise<Store>): Hono {
  const { settings, cluster } = context;
  const lag = sharedCall(async (): Promise<Lag> => {
    const groups = await allLags(cluster, settings);
    // A locked-down cluster may refuse the feedback topic. A notice says so.
    const feedback = await lagOf(cluster, settings, 'feedback').catch(() => []);
    return { groups: groups.concat(feedback) };
  });
  const deadLetters = sharedCall(deadLetterCounter(context));
  const notWatched = sharedCall(async () => (await readNotWatched(await store())).map(({ text }) => text));
  const staleWeeks = sharedCall(
    async () => (await weekStates(await store())).filter(({ stale }) => stale).length,
  );
  const waitingSessions = sharedCall(async () => {
    const [opened, minutes] = [await store(), settings.SESSION_IDLE_MINUTES];
    return minutes === 'off' ? null : countWaiting(opened, await idleSinceOf(context, opened, minutes));
  });
  const routes = new Hono();
  routes
    .get('/lag', async (request) => request.json(await fromKafka(lag(), LAG_TIMEOUT_MS)))
    .get('/stale-weeks', async (request) => request.json(await staleWeeks()))
    .get('/waiting-sessions', async (request) =>
      request.json({ waiting: await fromKafka(waitingSessions(), LAG_TIMEOUT_MS) }),
    )
    .get('/dead-letters', async (request) => request.json(await fromKafka(deadLetters(), SCAN_TIMEOUT_MS)))
    .get('/not-watched', async (request) => request.json(await notWatched()));
  return routes;
}

/** The client retries for a long time, and the page must show an outage at once. */
async function fromKafka<T>(answer: Promise<T>, timeoutMs: number): Promise<T> {
  try {
    if (await finishesWithin(timeoutMs, answer)) return await answer;
  } catch (error) {
    throw new HTTPException(503, { message: `Kafka does not answer. ${messageOf(error)}` });
  }
  throw new HTTPException(503, { message: 'Kafka does not answer.' });
}

/** Counts the dead letters that are not yet redriven. It reads only the latest few thousand, and only when they have changed. */
function deadLetterCounter({ settings, cluster }: StageContext): () => Promise<DeadLetters> {
  const { groupId, topic } = subscriptionOf(settings, 'redrive');
  let last: { offsets: string; counted: DeadLetters } | undefined;
  return async () => {
    const ranges = [...((await cluster.partitionCount(topic)) > 0 ? await cluster.offsetRanges(topic) : [])];
    const redriven = await cluster.committed(groupId, topic);
    const waiting = ranges.map(([partition, { low, high }]) => ({
      partition,
      high,
      low: Math.max(low, redriven.get(partition)?.offset ?? 0),
    }));
    const offsets = JSON.stringify(waiting);
    if (last?.offsets === offsets) return last.counted;

    const each = Math.ceil(MAX_OFFSETS_SCANNED / ranges.length);
    const starts = new Map(
      waiting.map(({ partition, low, high }) => [partition, Math.max(low, high - each)]),
    );
    const reasons = new Map<string, DeadLetters['reasons'][number]>();
    if (waiting.some(({ low, high }) => low < high)) {
      await scanTopic(cluster, {
        groupId: temporaryGroupId(settings, 'scan'),
        topic,
        from: () => Promise.resolve(starts),
        follow(record) {
          const reason = headerText(record, 'reason') ?? 'unknown';
          const count = (reasons.get(reason)?.count ?? 0) + 1;
          reasons.set(reason, { reason, count, detail: headerText(record, 'detail') ?? '' });
        },
      });
    }
    const partial = waiting.some(({ low, high }) => high - low > each);
    last = {
      offsets,
      counted: { topic, reasons: [...reasons.values()].sort((a, b) => b.count - a.count), partial },
    };
    return last.counted;
  };
}
