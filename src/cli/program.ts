import { Command, CommanderError } from 'commander';
import { isBug, messageOf, UsageError } from '../platform/runtime/errors.js';
import { PACKAGE } from '../platform/runtime/package.js';
import { say } from './terminal.js';

/** Loading every command takes most of a second, so only the one that is named is loaded. */
const COMMANDS: [name: string, load: () => Promise<Command>, description: string][] = [
  ['run', async () => (await import('./commands/run.js')).runCommand, 'run the service; needs KAFKA_BROKERS'],
  [
    'demo',
    async () => (await import('./commands/demo.js')).demoCommand,
    'start a throwaway Kafka and the service, send traffic through, and print the weekly table',
  ],
  [
    'local',
    async () => (await import('./commands/local.js')).localCommand,
    'start or stop a local Kafka broker that runs in the background',
  ],
  [
    'publish',
    async () => (await import('./commands/publish.js')).publishCommand,
    "send a file's interactions to Kafka, and print their ids",
  ],
  [
    'reflect',
    async () => (await import('./commands/reflect.js')).reflectCommand,
    'judge a file of interactions without Kafka, then store and print the results',
  ],
  ['weekly', async () => (await import('./commands/weekly.js')).weeklyCommand, 'print the weekly figures'],
  [
    'compare',
    async () => (await import('./commands/compare.js')).compareCommand,
    'compare two versions, models, tags or weeks, like for like',
  ],
  [
    'alerts',
    async () => (await import('./commands/alerts.js')).alertsCommand,
    'list the open alerts, the ended ones, and what is not watched',
  ],
  [
    'subjects',
    async () => (await import('./commands/subjects.js')).subjectsCommand,
    'list what people ask about and how well it is answered, or rename a subject',
  ],
  [
    'replies',
    async () => (await import('./commands/replies.js')).repliesCommand,
    'list judged replies, the lowest scores first',
  ],
  [
    'sessions',
    async () => (await import('./commands/sessions.js')).sessionsCommand,
    'list whole conversations with their verdicts, the least resolved first',
  ],
  [
    'session',
    async () => (await import('./commands/session.js')).sessionCommand,
    'print a whole conversation with its verdicts',
  ],
  [
    'cases',
    async () => (await import('./commands/cases.js')).casesCommand,
    'print failures and ordinary replies, as the cases for an experiment',
  ],
  [
    'experiment',
    async () => (await import('./commands/experiment.js')).experimentCommand,
    'run two versions of your assistant on some cases, and fail if the new one is worse',
  ],
  [
    'mcp',
    async () => (await import('./commands/mcp.js')).mcpCommand,
    "answer an agent's questions over MCP, on standard input and output",
  ],
  ['sql', async () => (await import('./commands/sql.js')).sqlCommand, 'run a ClickHouse query on the store'],
  [
    'status',
    async () => (await import('./commands/status.js')).statusCommand,
    'show the reflections of an event or task; with neither, show totals and consumer lag',
  ],
  [
    'health',
    async () => (await import('./commands/health.js')).healthCommand,
    "check each dependency, as the service's /readyz does; exits with 1 if any fails",
  ],
  [
    'meta-reflect',
    async () => (await import('./commands/learn.js')).metaReflectCommand,
    "have the judge score a user's newest insights and reflections",
  ],
  [
    'distill',
    async () => (await import('./commands/learn.js')).distillCommand,
    'merge lessons that have the same meaning',
  ],
  [
    'recall',
    async () => (await import('./commands/learn.js')).recallCommand,
    'print the insights relevant to a query, formatted for a prompt',
  ],
  [
    'lessons',
    async () => (await import('./commands/lessons.js')).lessonsCommand,
    'list the lessons with their measured effects, or approve, retire or edit one',
  ],
  [
    'calibrate',
    async () => (await import('./commands/calibrate.js')).calibrateCommand,
    "compare the judge's scores with people's ratings; nothing is stored",
  ],
  [
    'feedback',
    async () => (await import('./commands/feedback.js')).feedbackCommand,
    "send a file of people's thumbs or reviews to Kafka, or without a broker to the store",
  ],
  [
    'review',
    async () => (await import('./commands/review.js')).reviewCommand,
    "rate randomly chosen replies, which puts the weekly figures on people's scale",
  ],
  [
    'try',
    async () => (await import('./commands/try.js')).tryCommand,
    'judge a few replies under the present settings; nothing is stored or published',
  ],
  [
    'rescore',
    async () => (await import('./commands/rescore.js')).rescoreCommand,
    'judge past interactions again under the present settings',
  ],
  [
    'topics',
    async () => (await import('./commands/topics.js')).topicsCommand,
    'print the topics, groups, transactional ids and ACLs that a locked-down cluster needs',
  ],
  [
    'migrate',
    async () => (await import('./commands/migrate.js')).migrateCommand,
    "bring the store's schema up to date, as `run` does when it starts",
  ],
  [
    'backup',
    async () => (await import('./commands/backup.js')).backupCommand,
    'copy the embedded store, also while the service runs; to restore, use the copy as DATA_DIR',
  ],
  [
    'redrive',
    async () => (await import('./commands/redrive.js')).redriveCommand,
    'retry the dead letters that have not been redriven yet',
  ],
  [
    'forget',
    async () => (await import('./commands/forget.js')).forgetCommand,
    'permanently erase a user from the store, and stop storing their future events',
  ],
];

/** Runs the command that `args` name, and sets the process's exit code if it fails. */
export async function runProgram(args: string[], beforeAction?: (command: Command) => void): Promise<void> {
  const program = new Command('afterthought').description(PACKAGE.description).version(PACKAGE.version);
  const wanted = args[0] === 'help' ? args[1] : args[0];
  for (const [name, load, summary] of COMMANDS)
    program.addCommand((name === wanted ? await load() : new Command(name)).description(summary));
  throwInsteadOfExiting(program);
  try {
    await program
      .hook('preAction', (_, command) => beforeAction?.(command))
      .parseAsync(args, { from: 'user' });
  } catch (error) {
    process.exitCode = exitCodeFor(error);
  }
}

function throwInsteadOfExiting(command: Command): void {
  command.exitOverride().commands.forEach(throwInsteadOfExiting);
}

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (error instanceof Error && error.name === 'AbortError') say('afterthought: interrupted');
  else say(`afterthought: ${isBug(error) ? String((error as Error).stack) : messageOf(error)}`);
  return error instanceof UsageError ? 2 : 1;
}
