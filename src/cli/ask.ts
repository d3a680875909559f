// Makes a question's command. Only the table is written for each.
import { Command, Option } from 'commander';
import { z } from 'zod';
import { clusterOf } from '../app.js';
import type { Cluster } from '../platform/kafka/driver/cluster.js';
import type { Store } from '../platform/store/store.js';
import { fromTexts, readParameters, typeOf } from '../queries/parameters.js';
import type { Answer, Question, Sources } from '../queries/question.js';
import { CSV_OPTION, printCsvRow } from './csv.js';
import { invocation, JSON_OPTION, withStore, type Invocation } from './invocation.js';
import { print, printJson, say, type Cell } from './terminal.js';

const ALL_ROWS = 1e9;

export interface Presentation<Output> {
  /** The parameters that are given as arguments and not as flags, in their order. */
  arguments?: string[];
  /** How many rows to print by default, if not all. */
  limit?: number;
  /** Offer --csv. */
  csv?: true;
  /** Exit with status 1 if there are no rows. */
  needsRows?: true;
  /** Print the table even if there are no rows. */
  showsNone?: true;
  table(answer: Output, given: Record<string, unknown>, sources: Sources): string;
}

interface Format {
  json?: boolean;
  csv?: boolean;
}

export function commandFor<Output extends Answer>(
  question: Question<Output>,
  presentation: Presentation<Output>,
): Command {
  const command = new Command(question.name).addHelpText('after', `\n${question.description}`);
  const shape = question.input.shape as Record<string, z.ZodType>;
  const { arguments: positional = [] } = presentation;
  for (const name of positional) command.argument(`[${name}]`, shape[name]?.description);
  for (const [name, schema] of Object.entries(shape).filter(([name]) => !positional.includes(name))) {
    const type = typeOf(schema);
    const value =
      type instanceof z.ZodEnum ? type.options.join('|') : type instanceof z.ZodNumber ? 'number' : 'value';
    command.option(`--${name} <${value}>`, schema.description ?? '', (text, earlier?: string[]) => [
      ...(earlier ?? []),
      text,
    ]);
  }
  command.option(...JSON_OPTION);
  if (presentation.csv) command.addOption(new Option(...CSV_OPTION).conflicts('json'));
  return command.action(async () => {
    const { json, csv, ...flags } = command.opts<Format>();
    const named = positional
      .slice(0, command.args.length)
      .map((name, at) => [name, command.args.slice(at, at + 1)] as const);
    const given = fromTexts(shape, { ...flags, ...Object.fromEntries(named) });
    // A mistake is reported before the store is opened, which can mean a wait.
    readParameters(shape, given);
    const call = invocation();
    await withStore(call, (store) =>
      withSources(call, store, (sources) =>
        printAnswer(question, presentation, sources, given, { json, csv }),
      ),
    );
  });
}

/** Connects to Kafka only if `work` asks for it. */
export async function withSources<T>(
  { settings, log }: Invocation,
  store: Store,
  work: (sources: Sources) => Promise<T>,
): Promise<T> {
  let connected: Promise<Cluster> | undefined;
  try {
    return await work({
      store,
      settings,
      cluster: settings.KAFKA_BROKERS && (() => (connected ??= clusterOf(settings, log))),
    });
  } finally {
    await (await connected)?.close();
  }
}

export async function printAnswer<Output extends Answer>(
  question: Question<Output>,
  presentation: Presentation<Output>,
  sources: Sources,
  given: Record<string, unknown>,
  { json, csv }: Format,
): Promise<void> {
  const answer = await question.ask(sources, given, presentation.limit ?? ALL_ROWS);
  const { rows, notes, why_empty, next_offset } = answer;
  if (rows.length === 0 && (json || !presentation.showsNone))
    process.exitCode = presentation.needsRows ? 1 : process.exitCode;
  else if (json) await printJson(rows);
  else if (csv) {
    await printCsvRow(Object.keys(rows[0] as object));
    for (const row of rows) await printCsvRow(Object.values(row as Record<string, Cell>));
  } else await print(presentation.table(answer, given, sources));
  for (const note of notes) say(note);
  if (why_empty !== null) say(why_empty);
  if (next_offset !== null) say(`There are more rows. Add --offset ${next_offset} for the next ones.`);
}
