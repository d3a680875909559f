import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import { clusterOf } from '../../app.js';
import type { Outcome } from '../../reflect/record-handler.js';
import { reflectFrom } from '../../reflect/stage.js';
import { createRuntime } from '../../runtime/runtime.js';
import { Serializer } from '../../stage/serializer.js';
import { subscriptionOf } from '../../topology.js';
import { invocation, JSON_OPTION, judgingForCommand, stopSignal, type JsonOption } from '../invocation.js';
import { print, printJson, table, withProgress } from '../terminal.js';

export const redriveCommand = new Command('redrive')
  .description('retry the dead letters that have not been redriven yet')
  .option(...JSON_OPTION)
  .action(async ({ json }: JsonOption) => {
    const call = invocation();
    const { settings } = call;
    const signal = stopSignal();
    const { runtime, crashed } = createRuntime(call.log);
    const judging = new AbortController();
    const { policy } = await judgingForCommand(call, judging.signal);
    const cluster = await clusterOf(settings, call.log);
    const source = subscriptionOf(settings, 'redrive');
    const tally: Record<Outcome['kind'], number> = {
      completed: 0,
      failed: 0,
      skipped: 0,
      dead_letter: 0,
      copy: 0,
    };

    async function redrive(): Promise<void> {
      if ((await cluster.partitionCount(source.topic)) === 0)
        throw new Error(`Topic ${source.topic} does not exist.`);
      // Records that fail again are appended to the same topic, so stop at its current end offsets.
      const ends = await cluster.offsetRanges(source.topic);
      let left = await cluster.lag(source.groupId, source.topic, ends);
      if (left === 0) return;
      const stopAt = new Map([...ends].map(([partition, { high }]) => [partition, high]));
      const context = { settings, cluster, runtime, signal, serializer: new Serializer(settings, runtime) };
      const worker = await reflectFrom(
        { ...source, stopAt },
        context,
        policy,
        ({ kind }) => (tally[kind] += 1),
      );
      const finish = async (): Promise<void> => {
        while (left > 0) {
          await sleep(200, undefined, { signal });
          left = await cluster.lag(source.groupId, source.topic, ends).catch(() => left);
        }
      };
      await withProgress(
        () => `Completed ${tally.completed}, with ${left} offsets to go`,
        () => Promise.race([crashed, finish()]),
      ).finally(() => worker.stop());
    }

    await redrive().finally(() => {
      judging.abort();
      return cluster.close();
    });
    await (json
      ? printJson([tally])
      : print(
          table(
            ['completed', 'failed again', 'skipped', 'still unreadable', 'copies'],
            [Object.values(tally)],
          ),
        ));
    if (tally.failed > 0) process.exitCode = 1;
  });
