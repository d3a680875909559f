import { Command } from 'commander';
import { clusterOf, learnerOf } from '../../app.js';
import { DEFAULT_APP } from '../../contract/interaction.js';
import { distill } from '../../pipeline/learning/distill.js';
import type { Learner } from '../../pipeline/learning/learner.js';
import { describeOutcome } from '../../pipeline/learning/meta-reflection.js';
import { metaReflector } from '../../pipeline/learning/meta-reflector.js';
import { recall, RECALL_DEFAULTS, type RecallQuery } from '../../pipeline/learning/recall.js';
import { Serializer } from '../../pipeline/serializer.js';
import { Health } from '../../platform/runtime/health.js';
import {
  invocation,
  JSON_OPTION,
  judgingForCommand,
  positiveInteger,
  stopSignal,
  withStore,
  type Invocation,
  type JsonOption,
} from '../invocation.js';
import { count, print, printable, printJson, say, withProgress } from '../terminal.js';

const USER_OPTION = ['--user <id>', "the user's id (default: DEFAULT_USER_ID)"] as const;

async function withLearner<T>(
  call: Invocation,
  work: (learner: Learner) => Promise<T>,
  { embeds = true } = {},
): Promise<T> {
  const signal = stopSignal();
  const judging = await judgingForCommand(call, signal);
  return withStore(call, async (store) =>
    work(
      await learnerOf(
        call.settings,
        judging,
        { store, log: call.log, signal },
        embeds ? 'background' : undefined,
      ),
    ),
  );
}

export const metaReflectCommand = new Command('meta-reflect')
  .option(...USER_OPTION)
  .option(...JSON_OPTION)
  .action(async ({ user, json }: JsonOption & { user?: string }) => {
    const call = invocation();
    const { settings, log } = call;
    const kafka = settings.KAFKA_BROKERS && {
      cluster: await clusterOf(settings, log),
      serializer: new Serializer(settings, { health: new Health(log) }),
    };
    const outcome = await withLearner(
      call,
      (learner) => metaReflector(settings, learner, kafka)(user ?? settings.DEFAULT_USER_ID),
      { embeds: false },
    ).finally(() => kafka?.cluster.close());
    if (outcome.kind === 'failed') throw new Error(describeOutcome(outcome));
    if (!json) return print(printable(describeOutcome(outcome)));
    say(describeOutcome(outcome));
    await printJson(outcome.kind === 'completed' ? [outcome.summary] : []);
  });

export const distillCommand = new Command('distill')
  .option(...JSON_OPTION)
  .action(async ({ json }: JsonOption) => {
    const call = invocation();
    let progress = 'Starting';
    const done = await withProgress(
      () => progress,
      () =>
        withLearner(call, (learner) =>
          distill(learner, call.settings.INSIGHT_TTL_DAYS, (text) => (progress = text)),
        ),
    );
    if (json) return printJson([done]);
    await print(
      `Merged ${done.merged}. That leaves ${count(done.insights, 'insight')}: ${done.promoted} long-term, ${done.shared} shared.`,
    );
  });

export const recallCommand = new Command('recall')
  .argument('<query>')
  .option(...USER_OPTION)
  .option('--app <app>', 'the app whose insights are searched', DEFAULT_APP)
  .option(
    '--session <id>',
    'withhold each shared lesson from a few sessions, and say which were shown and withheld',
  )
  .option('--limit <count>', 'the maximum number of insights', positiveInteger, RECALL_DEFAULTS.limit)
  .option(
    '--max-chars <count>',
    'the maximum length of the prompt, in characters',
    positiveInteger,
    RECALL_DEFAULTS.maxChars,
  )
  .option(...JSON_OPTION)
  .action(
    async (query: string, options: JsonOption & Omit<RecallQuery, 'query' | 'user'> & { user?: string }) => {
      const call = invocation();
      const user = options.user ?? call.settings.DEFAULT_USER_ID;
      const recalled = await withLearner(call, (learner) =>
        recall(learner, { ...options, query, user, session: options.session || undefined }),
      );
      const { insights, prompt, lessons } = recalled;
      if (lessons && options.json) return printJson([recalled]);
      if (lessons) say(`lessons: ${JSON.stringify(lessons)}`);
      if (insights.length === 0) say(`Nothing relevant for user ${user} in app ${options.app}.`);
      else await (options.json ? printJson(insights) : print(prompt.split('\n').map(printable).join('\n')));
    },
  );
