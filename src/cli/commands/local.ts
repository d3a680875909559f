import { join } from 'node:path';
import { Command } from 'commander';
import {
  findKafkaRunner,
  NO_WAY_TO_RUN_KAFKA,
  runningLocalKafka,
  startLocalKafka,
  stopLocalKafka,
} from '../../platform/local/local-kafka.js';
import { invocation } from '../invocation.js';
import { print, say } from '../terminal.js';

const folder = (): string => join(invocation().settings.DATA_DIR, 'local-kafka');

export const localCommand = new Command('local');

localCommand
  .command('up')
  .description('start the broker if it is not running, and print KAFKA_BROKERS=…')
  .action(async () => {
    let address = await runningLocalKafka(folder());
    if (!address) {
      const runner = await findKafkaRunner(say);
      if (!runner) throw new Error(NO_WAY_TO_RUN_KAFKA);
      address = await startLocalKafka(runner, folder(), { stopsWithParent: false, say });
    }
    await print(`KAFKA_BROKERS=${address}`);
  });

localCommand
  .command('down')
  .description('stop the broker and delete its topics')
  .action(async () => {
    const address = await runningLocalKafka(folder());
    await stopLocalKafka(folder());
    say(address ? `Stopped the Kafka at ${address}.` : 'No local Kafka is running.');
  });
