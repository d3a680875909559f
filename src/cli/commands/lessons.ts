import { userInfo } from 'node:os';
import { Argument, Command } from 'commander';
import { RULINGS } from '../../contract/feedback.js';
import { describeEffect, listLessons, recalledBy } from '../../pipeline/learning/lessons.js';
import { BadRuling, outcomeOf, rulingOn, type RulingRequest } from '../../pipeline/learning/rulings.js';
import { MIN_USERS_TO_SHARE } from '../../pipeline/learning/wording.js';
import { UsageError } from '../../platform/runtime/errors.js';
import type { Store } from '../../platform/store/store.js';
import { invocation, JSON_OPTION, withStore, type Invocation, type JsonOption } from '../invocation.js';
import { withSubmit } from '../submit-feedback.js';
import { print, printJson, say, table } from '../terminal.js';

const ID_CHARS = 12;

type Options = JsonOption & { app?: string; judge?: string; rater?: string };

export const lessonsCommand = new Command('lessons')
  .addArgument(new Argument('[ruling]').choices(RULINGS))
  .argument('[id]', "the lesson's id, or the start of it")
  .argument('[text]', 'the new wording, for edit')
  .option('--app <app>', 'list only this app')
  .option('--judge <judge>', 'list the effects under this judge')
  .option('--rater <name>', 'who is ruling (default: your login name)')
  .option(...JSON_OPTION)
  .action(
    async (
      ruling: RulingRequest['ruling'] | undefined,
      id: string | undefined,
      text: string | undefined,
      options: Options,
    ) => {
      const call = invocation();
      if (ruling === undefined) return withStore(call, (store) => list(call, store, options));
      if (id === undefined || (ruling === 'edit') !== (text !== undefined))
        throw new UsageError(`Write: afterthought lessons ${ruling} ID${ruling === 'edit' ? ' "TEXT"' : ''}`);
      await withStore(call, (store) =>
        rule(call, store, { id, ruling, text, rater: options.rater ?? userInfo().username }, options),
      );
    },
  );

async function list({ settings }: Invocation, store: Store, { json, ...filter }: Options): Promise<void> {
  const lessons = await listLessons(store, filter);
  if (json) return printJson(lessons);
  if (lessons.length === 0)
    return say('There are no lessons yet. The judge stores one when it finds something to learn.');
  await print(
    table(
      [
        'id',
        'app',
        'support',
        'state',
        'recalled by',
        'shown',
        'withheld',
        'effect (95% interval)',
        'finding',
        'lesson',
      ],
      lessons.map((lesson) => [
        lesson.insight_id.slice(0, ID_CHARS),
        ...[
          lesson.app,
          lesson.support,
          lesson.state,
          recalledBy(lesson, settings.LESSON_APPROVAL === 'required'),
          lesson.shown_sessions,
          lesson.withheld_sessions,
        ],
        ...[describeEffect(lesson), lesson.finding, lesson.summary],
      ]),
    ),
  );
  if (lessons.some(({ users }) => users === 0))
    say(
      `Nobody recalls a lesson that comes only from interactions without a user_id. A lesson is shared once it has ${MIN_USERS_TO_SHARE} named users.`,
    );
  if (lessons.every(({ judge }) => judge === null))
    say('No effect is measured yet. Give `recall` a session, and copy its `lessons` into the interaction.');
}

async function rule(
  call: Invocation,
  store: Store,
  request: RulingRequest,
  { json }: Options,
): Promise<void> {
  const ruling = await rulingOn(store, request).catch((error: unknown) => {
    throw error instanceof BadRuling && !error.isUnknown ? new UsageError(error.message) : error;
  });
  await withSubmit(call, store, (submit) => submit([ruling]));
  const ruled = await outcomeOf(store, ruling.insight_id ?? '');
  if (json) return printJson([ruled]);
  const outcome = {
    approve: 'is approved. It does not expire.',
    retire: 'is retired. It is no longer recalled.',
    edit: `is edited, and its measurement starts again.${ruled.state === 'retired' ? ' It stays retired until you approve it.' : ''}`,
  }[request.ruling];
  await print(`The lesson ${ruled.insight_id} ${outcome}`);
  if (ruling.user_id !== null)
    say('It is not shared, so this edit is only for the user whose wording it replaces.');
  else if (
    request.ruling === 'edit' &&
    call.settings.LESSON_APPROVAL === 'required' &&
    ruled.state === 'active'
  )
    say('Until you approve it, its supporters still recall their own wordings.');
}
