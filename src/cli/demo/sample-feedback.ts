// Simulated ratings of the sample traffic. They come from a rule and a seeded random number, and from no person.
import type { FeedbackEvent } from '../../contract/feedback.js';
import type { Interaction } from '../../contract/interaction.js';
import { SeededRandom } from '../../platform/statistics/seeded-random.js';
import { SAMPLE_FAULTS } from './sample-conversations.js';

type Reply = Pick<Interaction, 'app' | 'event_id'> & { output_text: string | null };

const isWhole = ({ output_text: text }: Reply): boolean =>
  text?.endsWith('.') === true && !SAMPLE_FAULTS.includes(text);

/** A tenth of whole replies get a thumb, and a third of broken ones. */
export function sampleThumbs(traffic: readonly Interaction[]): FeedbackEvent[] {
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

export function sampleReview(reply: Reply): FeedbackEvent {
  const { app, event_id } = reply;
  const random = new SeededRandom(event_id);
  const rating = (): number => random.pick(isWhole(reply) ? [0.5, 0.75, 1, 1, 1] : [0, 0, 0.25]);
  return { kind: 'review', queued: true, app, event_id, helpfulness: rating(), clarity: rating() };
}
