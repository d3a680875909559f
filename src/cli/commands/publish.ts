import { Command } from 'commander';
import { clusterOf } from '../../app.js';
import type { Interaction } from '../../contract/interaction.js';
import { inputRecordOf } from '../../pipeline/ingest/normalise.js';
import { requireInput } from '../../pipeline/topics.js';
import { Publisher } from '../../platform/kafka/driver/publisher.js';
import { sizeOf, type OutputRecord } from '../../platform/kafka/driver/records.js';
import { topicName, topicNames } from '../../topology.js';
import { FILE_HELP, LAST_REPLY_OPTION, repliesOf, reportBadRow, rowsOf, type Rows } from '../input.js';
import { invocation, JSON_OPTION, type Invocation, type JsonOption } from '../invocation.js';
import { count, print, printable, printJson, say, withProgress } from '../terminal.js';

const BATCH_BYTES = 512 * 1024;

export const publishCommand = new Command('publish')
  .argument('<file>', FILE_HELP)
  .option(...LAST_REPLY_OPTION)
  .option(...JSON_OPTION)
  .action(async (file: string, { json, lastReply }: JsonOption & { lastReply?: boolean }) => {
    const call = invocation();
    const sent = await publishRows(
      call,
      repliesOf(rowsOf(file, call.settings), call, { lastReply }),
      (events) =>
        json
          ? printJson(events.map(({ event_id, app }) => ({ event_id, app })))
          : print(events.map(({ event_id }) => printable(event_id)).join('\n')),
    );
    say(`Published ${count(sent, 'interaction')} to ${topicNames(call.settings).interactions}.`);
  });

/** Calls `onSent` for each batch that the broker acknowledges. Returns the number of events sent. */
export async function publishRows(
  { settings, log }: Invocation,
  rows: Rows,
  onSent?: (events: Interaction[]) => Promise<void>,
): Promise<number> {
  const cluster = await clusterOf(settings, log);
  const publisher = new Publisher(cluster.connection);
  const topic = topicName(settings, 'interactions');
  let sent = 0;
  try {
    await requireInput(cluster, settings);
    const limit = await cluster.maxRecordBytes(topic);
    let batch = { events: [] as Interaction[], records: [] as OutputRecord[], bytes: 0 };
    const flush = async (): Promise<void> => {
      if (batch.records.length === 0) return;
      await publisher.send(topic, batch.records, limit);
      sent += batch.events.length;
      await onSent?.(batch.events);
      batch = { events: [], records: [], bytes: 0 };
    };
    await withProgress(
      () => `Published ${sent}`,
      async () => {
        for await (const { line, interaction } of rows) {
          const record = inputRecordOf(topic, interaction);
          const size = sizeOf(record);
          if (size > limit) {
            reportBadRow(line, `takes ${size} bytes, and ${topic} allows ${limit}`);
            continue;
          }
          batch.events.push(interaction);
          batch.records.push(record);
          if ((batch.bytes += size) >= BATCH_BYTES) await flush();
        }
        await flush();
      },
    );
    return sent;
  } finally {
    await Promise.all([publisher.close(), cluster.close()]);
  }
}
