#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { codeOf, isBug, messageOf } from '../runtime/errors.js';
import { Misuse } from '../settings/settings.js';
import { calibrateCommand } from './commands/calibrate.js';
import { demoCommand } from './commands/demo.js';
import { forgetCommand } from './commands/forget.js';
import { healthCommand } from './commands/health.js';
import { distillCommand, metaReflectCommand, recallCommand } from './commands/learn.js';
import { localCommand } from './commands/local.js';
import { migrateCommand } from './commands/migrate.js';
import { publishCommand } from './commands/publish.js';
import { redriveCommand } from './commands/redrive.js';
import { reflectCommand } from './commands/reflect.js';
import { runCommand } from './commands/run.js';
import { sqlCommand } from './commands/sql.js';
import { statusCommand } from './commands/status.js';
import { topicsCommand } from './commands/topics.js';
import { weeklyCommand } from './commands/weekly.js';
import { detachStdin } from './stdin.js';
import { say } from './terminal.js';

const COMMANDS = [
  runCommand,
  demoCommand,
  localCommand,
  publishCommand,
  reflectCommand,
  weeklyCommand,
  sqlCommand,
  statusCommand,
  healthCommand,
  metaReflectCommand,
  distillCommand,
  recallCommand,
  calibrateCommand,
  topicsCommand,
  migrateCommand,
  redriveCommand,
  forgetCommand,
];

const { version, description } = JSON.parse(
  readFileSync(new URL('../../package.json', import.meta.url), 'utf8'),
) as {
  version: string;
  description: string;
};

const program = new Command('afterthought').description(description).version(version);
for (const command of COMMANDS) program.addCommand(command);
throwInsteadOfExiting(program);
program.hook('preAction', (_, command) => detachStdin(command.args.includes('-')));

function throwInsteadOfExiting(command: Command): void {
  command.exitOverride().commands.forEach(throwInsteadOfExiting);
}

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (error instanceof Error && error.name === 'AbortError') say('afterthought: interrupted');
  else say(`afterthought: ${isBug(error) ? String((error as Error).stack) : messageOf(error)}`);
  return error instanceof Misuse ? 2 : 1;
}

// The reader of a pipe may have had enough, as `head` does. The work goes on, and only its output is lost.
process.stdout.on('error', (error) => {
  if (codeOf(error) !== 'EPIPE') throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = exitCodeFor(error);
}
// A Kafka client that is still retrying would keep the process alive.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))),
);
process.exit();
