import type { Feedback } from '../../contract/feedback.js';
import { messageOf } from '../../platform/runtime/errors.js';
import type { Store } from '../../platform/store/store.js';
import { topicName } from '../../topology.js';
import { post } from '../alerts/webhook.js';
import { plainText } from '../alerts/wording.js';
import type { StageContext } from '../context.js';
import type { LeaderJob } from '../figures/stage.js';
import { describeEffect, listLessons, rulingsOnHarm } from '../learning/lessons.js';
import { Watermark } from '../watermark.js';
import { storeFeedback } from './store-feedback.js';
import { FeedbackTopic } from './topic.js';

const NOTICE = 'lessons';

/** Retires the lessons that do harm, whenever there are new results, and tells the webhook. */
export function retireJob(context: StageContext): LeaderJob {
  const { settings, cluster, runtime } = context;
  const url = settings.ALERT_WEBHOOK_EVENTS?.includes('lesson_retired')
    ? settings.ALERT_WEBHOOK_URL
    : undefined;
  let checkedVersion = '';

  let watermark: Watermark | undefined;

  /** A store that is being rebuilt may have a lesson's results before it has the approval that overrules them. */
  async function hasEarlierRulings(store: Store): Promise<boolean> {
    if ((await cluster.partitionCount(topicName(settings, 'feedback')).catch(() => 0)) === 0) return true;
    return (watermark ??= new Watermark(context, store, ['feedback'])).passed();
  }

  async function retire(store: Store, rulings: Feedback[]): Promise<void> {
    // This comes first, so that a crash can delay the webhook's message but not lose it.
    if (url)
      await store.insert(
        'alert_deliveries',
        rulings.map((ruling) => ({ alert_id: keyOf(ruling), channel: 'lesson due' })),
      );
    const topic = new FeedbackTopic(cluster, settings);
    // The harm must stop even if the ruling cannot be published. A rebuilt store would find the harm again.
    const published = await topic
      .publish(rulings)
      .catch((error: unknown) => {
        runtime.log.warn(messageOf(error));
        return rulings;
      })
      .finally(() => topic.close());
    await storeFeedback(store, settings, published);
    for (const { insight_id, comment } of rulings)
      runtime.log.warn({ insight_id }, `Retired a lesson. ${String(comment)}`);
  }

  return {
    name: 'lessons',
    intervals: 3,
    async run(signal, figuresVersion) {
      if (figuresVersion === checkedVersion) return;
      const { store } = await context.store();
      const isCurrent = await hasEarlierRulings(store);
      const rulings = isCurrent ? await rulingsOnHarm(store) : [];
      if (rulings.length > 0) await retire(store, rulings);
      const failure = url && (await tellWebhook(store, url, signal));
      runtime.health.notice(
        NOTICE,
        failure && `The webhook did not accept the news of a retired lesson: ${failure}`,
      );
      if (isCurrent && !failure) checkedVersion = figuresVersion;
    },
  };
}

const keyOf = ({ insight_id, occurred_at }: Feedback): string =>
  `${String(insight_id)}:lesson_retired:${occurred_at}`;

/** Returns the reason if the webhook refused a message. That message is posted again at the next check. */
async function tellWebhook(store: Store, url: string, signal: AbortSignal): Promise<string | undefined> {
  const due = await store.rows<{ alert_id: string }>(
    `SELECT DISTINCT alert_id FROM alert_deliveries WHERE channel = 'lesson due'
       AND alert_id NOT IN (SELECT alert_id FROM alert_deliveries WHERE channel = 'lesson_retired')`,
  );
  const lessons = due.length > 0 ? await listLessons(store, {}) : [];
  let failure: string | undefined;
  for (const { alert_id } of due) {
    signal.throwIfAborted();
    const [id, retired_at] = alert_id.split(':lesson_retired:');
    const lesson = lessons.find(({ insight_id }) => insight_id === id);
    let refusal;
    if (lesson) {
      const { insight_id, app, judge, shown_sessions, withheld_sessions, effect, low, high } = lesson;
      // A lesson that is not shared may be in one user's words.
      const summary = lesson.shared ? lesson.summary : null;
      const text = `A lesson in ${app} was retired, because it changed helpfulness by ${describeEffect(lesson) ?? 'too much'}: ${summary ?? insight_id}`;
      const facts = {
        insight_id,
        app,
        summary,
        judge,
        shown_sessions,
        withheld_sessions,
        effect,
        low,
        high,
        retired_at,
      };
      refusal = await post(url, alert_id, { type: 'lesson_retired', text: plainText(text), ...facts });
    }
    if (refusal === undefined)
      await store.insert('alert_deliveries', [{ alert_id, channel: 'lesson_retired' }]);
    failure ??= refusal;
  }
  return failure;
}
