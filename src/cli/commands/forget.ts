import { Command } from 'commander';
import { clusterOf } from '../../app.js';
import { userHash } from '../../contract/ids.js';
import { ANONYMOUS } from '../../contract/interaction.js';
import { SCHEMA_VERSION } from '../../contract/result.js';
import { erase } from '../../privacy/forget.js';
import { messageOf } from '../../runtime/errors.js';
import { UsageError } from '../../settings/settings.js';
import { publishOne } from '../../stage/topics.js';
import { invocation, JSON_OPTION, withStore, type JsonOption } from '../invocation.js';
import { count, print, printable, printJson, say, withProgress } from '../terminal.js';

export const forgetCommand = new Command('forget')
  .description('permanently erase a user from the store, and stop storing their future events')
  .argument('<user_id>')
  .option(...JSON_OPTION)
  .action(async (userId: string, { json }: JsonOption) => {
    if (userId === ANONYMOUS)
      throw new UsageError(
        `${ANONYMOUS} is not a real user. Forgetting it would permanently drop every event that has no user.`,
      );
    const call = invocation();
    const { settings, log } = call;
    const user_hash = userHash(userId);
    const reflections = await withProgress(
      () => 'Erasing',
      () => withStore(call, (store) => erase(store, user_hash)),
    );
    if (settings.KAFKA_BROKERS) {
      const cluster = await clusterOf(settings, log);
      const value = Buffer.from(JSON.stringify({ schema_version: SCHEMA_VERSION, user_hash }));
      await publishOne(cluster, settings, 'erasures', user_hash, value)
        .catch((error: unknown) => {
          throw new Error(
            `The store has forgotten this user, but a rebuilt one would not. Run this again once Kafka answers. ${messageOf(error)}`,
          );
        })
        .finally(() => cluster.close());
    } else {
      say(
        'KAFKA_BROKERS is not set, so only this store knows. If it is filled from Kafka, run this again with KAFKA_BROKERS.',
      );
    }
    const published = settings.KAFKA_BROKERS !== undefined;
    await (json
      ? printJson([{ user_hash, reflections, published }])
      : print(`Forgot ${printable(userId)}, and ${count(reflections, 'reflection')}.`));
  });
