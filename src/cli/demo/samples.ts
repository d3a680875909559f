// Sends the demo's sample traffic, and then its simulated ratings.
import type { FeedbackEvent } from '../../contract/feedback.js';
import type { Interaction } from '../../contract/interaction.js';
import { addDays, Calendar } from '../../contract/week.js';
import { SIMULATED } from '../../pipeline/feedback/corrected.js';
import { nextToReview } from '../../pipeline/feedback/queue.js';
import { readWeekly } from '../../pipeline/figures/weekly.js';
import { readFeedback } from '../../pipeline/ingest/feedback.js';
import { listLessons } from '../../pipeline/learning/lessons.js';
import { SeededRandom } from '../../platform/statistics/seeded-random.js';
import type { Store } from '../../platform/store/store.js';
import type { Rows } from '../input.js';
import type { Invocation } from '../invocation.js';
import { withSubmit } from '../submit-feedback.js';
import { say } from '../terminal.js';
import { CODING, SAMPLE_FAULTS } from './sample-conversations.js';
import { recalling, sampleTraffic } from './sample-traffic.js';

/** Sends rows, and returns once they are stored. With `whole`, it also waits for their figures. */
export type Send = (rows: Rows, whole: boolean) => Promise<void>;

/** The share of the traffic that the lessons are learned from, before the rest recalls them. */
const EARLY_SHARE = 1 / 7;
const RATINGS_A_WEEK = 40;
/** One week is left a few ratings short of a figure, so that the review queue has something to finish. */
const RATINGS_OF_UNFINISHED_WEEK = 25;

function asRows(traffic: readonly Interaction[]): Rows {
  return traffic.map((interaction, at) => ({
    kind: 'interaction',
    line: at + 1,
    interaction,
    raw: null,
    leftOut: [],
  }));
}

export async function sendSamples(call: Invocation, store: Store, send: Send): Promise<void> {
  say(
    'The traffic is sample data that was written for this demo. It comes from no real users or models, and its ratings are simulated.',
  );
  const traffic = sampleTraffic(Date.now());
  const early = Math.round(EARLY_SHARE * traffic.length);
  await send(asRows(traffic.slice(0, early)), false);
  const later = recalling(await listLessons(store, {}), traffic.slice(early));
  await send(asRows(later), true);

  const given = sampleThumbs([...traffic.slice(0, early), ...later]);
  const thisWeek = new Calendar(call.settings.WEEK_TIMEZONE).weekOf(Date.now());
  const weeks = (await readWeekly(store, { by: 'app', to: addDays(thisWeek, -7) })).map((row) => ({
    week: row.week_start,
    app: row.app ?? '',
  }));
  const unfinished = weeks.findLast(({ app }) => app === CODING);
  for (const week of weeks) {
    const { replies } = await nextToReview(
      store,
      week,
      week === unfinished ? RATINGS_OF_UNFINISHED_WEEK : RATINGS_A_WEEK,
    );
    given.push(...replies.flatMap((reply) => ('turns' in reply ? [] : sampleReview(reply))));
  }
  const feedback = given.flatMap((one) => {
    const read = readFeedback({ ...one, rater: SIMULATED }, { time: Date.now() });
    return read.kind === 'feedback' ? read.feedback : [];
  });
  await withSubmit(call, store, (submit) => submit(feedback));
}

// Simulated ratings of the sample traffic. They come from a rule and a seeded random number, and from no person.

type Reply = Pick<Interaction, 'app' | 'event_id'> & { output_text: string | null };

const isWhole = ({ output_text: text }: Reply): boolean =>
  text?.endsWith('.') === true && !SAMPLE_FAULTS.includes(text);

/** A tenth of whole replies get a thumb, and a third of broken ones. */
function sampleThumbs(traffic: readonly Interaction[]): FeedbackEvent[] {
  const random = new SeededRandom('thumbs');
  return traffic.flatMap((reply) => {
    const { app, event_id, user_id } = reply;
    if (random.fraction() > (isWhole(reply) ? 0.1 : 0.3)) return [];
    return {
      kind: 'thumb',
      app,
      event_id,
      user_id,
      helpfulness: Number(isWhole(reply) && random.fraction() < 0.9),
    };
  });
}

function sampleReview(reply: Reply): FeedbackEvent {
  const { app, event_id } = reply;
  const random = new SeededRandom(event_id);
  const rating = (): number => random.pick(isWhole(reply) ? [0.5, 0.75, 1, 1, 1] : [0, 0, 0.25]);
  return { kind: 'review', queued: true, app, event_id, helpfulness: rating(), clarity: rating() };
}
