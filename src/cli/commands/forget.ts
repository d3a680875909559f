import { Command } from 'commander';
import { clusterOf } from '../../app.js';
import { userHash } from '../../contract/ids.js';
import { ANONYMOUS } from '../../contract/interaction.js';
import { publishErasedEvents } from '../../pipeline/erased.js';
import { erase } from '../../pipeline/erasure/forget.js';
import { publishErasure } from '../../pipeline/erasures.js';
import { messageOf, UsageError } from '../../platform/runtime/errors.js';
import type { Store } from '../../platform/store/store.js';
import { invocation, JSON_OPTION, withStore, type JsonOption } from '../invocation.js';
import { count, print, printable, printJson, say, withProgress } from '../terminal.js';

export const forgetCommand = new Command('forget')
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
    const cluster = settings.KAFKA_BROKERS && (await clusterOf(settings, log));
    async function forget(store: Store): Promise<number> {
      const erased = await erase(store, user_hash);
      if (!cluster) return erased;
      try {
        await publishErasure({ cluster, settings }, user_hash);
        await publishErasedEvents(store, (user, events) =>
          publishErasure({ cluster, settings }, user, events),
        );
      } catch (error) {
        throw new Error(
          `The store has forgotten this user, but a rebuilt one would not. Run this again once Kafka answers. ${messageOf(error)}`,
          { cause: error },
        );
      }
      return erased;
    }
    const reflections = await withProgress(
      () => 'Erasing',
      () => withStore(call, forget),
    ).finally(() => cluster?.close());
    if (!cluster) {
      say(
        'KAFKA_BROKERS is not set, so only this store knows. If it is filled from Kafka, run this again with KAFKA_BROKERS.',
      );
    }
    const published = settings.KAFKA_BROKERS !== undefined;
    await (json
      ? printJson([{ user_hash, reflections, published }])
      : print(`Forgot ${printable(userId)}, and ${count(reflections, 'reflection')}.`));
  });
