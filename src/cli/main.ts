#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { codeOf, isBug, messageOf } from '../platform/runtime/errors.js';
import { UsageError } from '../platform/settings/settings.js';
import { detachStdin } from './stdin.js';
import { say } from './terminal.js';

/** Loading every command takes most of a second, so only the named one is loaded. Help loads them all. */
const COMMANDS: Record<string, () => Promise<Command>> = {
  run: async () => (await import('./commands/run.js')).runCommand,
  demo: async () => (await import('./commands/demo.js')).demoCommand,
  local: async () => (await import('./commands/local.js')).localCommand,
  publish: async () => (await import('./commands/publish.js')).publishCommand,
  reflect: async () => (await import('./commands/reflect.js')).reflectCommand,
  weekly: async () => (await import('./commands/weekly.js')).weeklyCommand,
  compare: async () => (await import('./commands/compare.js')).compareCommand,
  alerts: async () => (await import('./commands/alerts.js')).alertsCommand,
  sql: async () => (await import('./commands/sql.js')).sqlCommand,
  status: async () => (await import('./commands/status.js')).statusCommand,
  health: async () => (await import('./commands/health.js')).healthCommand,
  'meta-reflect': async () => (await import('./commands/learn.js')).metaReflectCommand,
  distill: async () => (await import('./commands/learn.js')).distillCommand,
  recall: async () => (await import('./commands/learn.js')).recallCommand,
  lessons: async () => (await import('./commands/lessons.js')).lessonsCommand,
  calibrate: async () => (await import('./commands/calibrate.js')).calibrateCommand,
  feedback: async () => (await import('./commands/feedback.js')).feedbackCommand,
  review: async () => (await import('./commands/review.js')).reviewCommand,
  try: async () => (await import('./commands/try.js')).tryCommand,
  rescore: async () => (await import('./commands/rescore.js')).rescoreCommand,
  topics: async () => (await import('./commands/topics.js')).topicsCommand,
  migrate: async () => (await import('./commands/migrate.js')).migrateCommand,
  backup: async () => (await import('./commands/backup.js')).backupCommand,
  redrive: async () => (await import('./commands/redrive.js')).redriveCommand,
  forget: async () => (await import('./commands/forget.js')).forgetCommand,
};

const { version, description } = JSON.parse(
  readFileSync(new URL('../../package.json', import.meta.url), 'utf8'),
) as {
  version: string;
  description: string;
};

const program = new Command('afterthought').description(description).version(version);
const named = Object.entries(COMMANDS).filter(([name]) => name === process.argv[2]);
for (const [, load] of named.length > 0 ? named : Object.entries(COMMANDS)) program.addCommand(await load());
throwInsteadOfExiting(program);
program.hook('preAction', (_, command) => {
  const readsKeys = command.name() === 'review' && !command.opts().json && !command.opts().next;
  detachStdin(readsKeys || command.args.includes('-'));
});

function throwInsteadOfExiting(command: Command): void {
  command.exitOverride().commands.forEach(throwInsteadOfExiting);
}

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (error instanceof Error && error.name === 'AbortError') say('afterthought: interrupted');
  else say(`afterthought: ${isBug(error) ? String((error as Error).stack) : messageOf(error)}`);
  return error instanceof UsageError ? 2 : 1;
}

// A reader such as `head` may close the pipe early. The command keeps running, and its output is dropped.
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
