import { Command, InvalidArgumentError, Option } from 'commander';
import { storeOf } from '../../app.js';
import type { Feedback } from '../../contract/feedback.js';
import { countUnknownEvents } from '../../pipeline/feedback/store-feedback.js';
import type { Scale } from '../../pipeline/ingest/feedback.js';
import { readFeedbackFile } from '../../pipeline/ingest/files/feedback.js';
import { completeRuling } from '../../pipeline/learning/rulings.js';
import { requireCurrentSchema } from '../../platform/store/migrations.js';
import type { Store } from '../../platform/store/store.js';
import { topicName } from '../../topology.js';
import { opener, reportBadRow } from '../input.js';
import { invocation, JSON_OPTION, type JsonOption } from '../invocation.js';
import { withSubmit, type Submit } from '../submit-feedback.js';
import { count, print, printJson, say, withProgress } from '../terminal.js';

const BATCH_ROWS = 1000;

type Options = JsonOption & { scale?: Scale; kind?: 'thumb' | 'review' };

export const feedbackCommand = new Command('feedback')
  .argument(
    '<file>',
    'feedback as JSON Lines, a JSON array, CSV or TSV, optionally gzipped; - for standard input',
  )
  .option('--scale <worst-best>', "the scale of the reviews' ratings, such as 1-5 (default: 0-1)", scaleOf)
  .addOption(
    new Option(
      '--kind <kind>',
      'the kind of the rows that name none (default: thumb, or review with --scale)',
    ).choices(['thumb', 'review']),
  )
  .option(...JSON_OPTION)
  .action(async (file: string, { scale, kind = scale ? 'review' : 'thumb', json }: Options) => {
    const call = invocation();
    const open = opener(file);
    const tally = { thumbs: 0, reviews: 0, skips: 0, rulings: 0, refused: 0, unrated: 0 };

    // With a broker, only a ruling needs the store.
    const store = storeOf(call.settings, { serve: false, log: call.log });
    let opening: Promise<Store> | undefined;
    const openStore = (): Promise<Store> => (opening ??= requireCurrentSchema(store).then(() => store));

    async function submitAll(submit: Submit): Promise<void> {
      let batch: Feedback[] = [];
      for await (const given of readFeedbackFile(open(), { time: Date.now(), kind, scale })) {
        if (given.kind === 'unrated') {
          tally.unrated += 1;
          continue;
        }
        const row = await completeRuling(openStore, given);
        if (row.kind === 'invalid') {
          tally.refused += 1;
          reportBadRow(given.line, row.detail);
          continue;
        }
        tally[countedAs(row.feedback)] += 1;
        if (batch.push(row.feedback) < BATCH_ROWS) continue;
        await submit(batch);
        batch = [];
      }
      if (batch.length > 0) await submit(batch);
    }

    const published = call.settings.KAFKA_BROKERS !== undefined;
    await withProgress(
      () => `Read ${tally.thumbs + tally.reviews + tally.skips + tally.rulings}`,
      async () => {
        await withSubmit(call, published ? undefined : await openStore(), submitAll);
        if (!published) await warnOfUnknownEvents(store);
      },
    ).finally(() => store.close());
    if (json) return printJson([{ ...tally, published }]);
    const { refused, unrated, ...taken } = tally;
    const amounts = Object.entries(taken).flatMap(([noun, amount]) =>
      amount > 0 ? count(amount, noun.slice(0, -1)) : [],
    );
    const what = new Intl.ListFormat('en').format(amounts) || 'no feedback';
    await print(
      published ? `Published ${what} to ${topicName(call.settings, 'feedback')}.` : `Stored ${what}.`,
    );
    if (unrated > 0) say(`Passed over ${count(unrated, 'row')} whose ratings are empty.`);
    if (refused > 0) say(`${count(refused, 'row')} could not be read.`);
  });

function countedAs({ kind, helpfulness, clarity }: Feedback): 'thumbs' | 'reviews' | 'skips' | 'rulings' {
  if (kind === 'review') return (helpfulness ?? clarity) === null ? 'skips' : 'reviews';
  return kind === 'thumb' ? 'thumbs' : 'rulings';
}

async function warnOfUnknownEvents(store: Store): Promise<void> {
  const events = await countUnknownEvents(store);
  if (events > 0)
    say(
      `The store has feedback on ${count(events, 'event')} that it does not have. That feedback counts once they arrive. Check event_id and app.`,
    );
}

function scaleOf(text: string): Scale {
  const [, worst, best] = /^(-?\d+(?:\.\d+)?) *(?:-|–|\.\.|to) *(-?\d+(?:\.\d+)?)$/.exec(text.trim()) ?? [];
  if (worst === undefined || Number(worst) === Number(best))
    throw new InvalidArgumentError('Give the worst rating and then the best, such as 1-5.');
  return { worst: Number(worst), best: Number(best) };
}
