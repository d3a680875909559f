import { userInfo } from 'node:os';
import { RULINGS } from '../../contract/feedback.js';
import { describeEffect } from '../../pipeline/learning/lessons.js';
import {
  BadRuling,
  changesNothing,
  outcomeOf,
  rulingOn,
  type RulingRequest,
} from '../../pipeline/learning/rulings.js';
import { MIN_USERS_TO_SHARE } from '../../pipeline/learning/wording.js';
import { UsageError } from '../../platform/runtime/errors.js';
import type { Store } from '../../platform/store/store.js';
import lessons from '../../queries/questions/lessons.js';
import { commandFor } from '../ask.js';
import { invocation, withStore, type Invocation, type JsonOption } from '../invocation.js';
import { withSubmit } from '../submit-feedback.js';
import { print, printJson, say, table } from '../terminal.js';

const ID_CHARS = 12;

export const lessonsCommand = commandFor(lessons, {
  table({ rows }) {
    if (rows.some(({ users }) => users === 0))
      say(
        `Nobody recalls a lesson that comes only from interactions without a user_id. A lesson is shared once it has ${MIN_USERS_TO_SHARE} named users.`,
      );
    if (rows.every(({ judge }) => judge === null))
      say('No effect is measured yet. Give `recall` a session, and copy its `lessons` into the interaction.');
    return table(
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
      rows.map((lesson) => [
        ...[
          lesson.insight_id.slice(0, ID_CHARS),
          lesson.app,
          lesson.support,
          lesson.state,
          lesson.recalled_by,
        ],
        ...[
          lesson.shown_sessions,
          lesson.withheld_sessions,
          describeEffect(lesson),
          lesson.finding,
          lesson.summary,
        ],
      ]),
    );
  },
}).option('--rater <name>', 'Who is ruling. The default is your login name.');

const PURPOSES = {
  approve: 'keep a lesson from expiring',
  retire: 'stop recalling a lesson',
  edit: "change a lesson's wording",
};

for (const ruling of RULINGS) {
  const command = lessonsCommand
    .command(ruling)
    .description(PURPOSES[ruling])
    .argument('<id>', "the lesson's id, or the start of it");
  if (ruling === 'edit') command.argument('<text>', 'the new wording');
  command.action(async () => {
    const [id = '', text] = command.args;
    const { rater = userInfo().username, json } = lessonsCommand.opts<JsonOption & { rater?: string }>();
    const call = invocation();
    await withStore(call, (store) => rule(call, store, { id, ruling, text, rater }, { json }));
  });
}

async function rule(
  call: Invocation,
  store: Store,
  request: RulingRequest,
  { json }: JsonOption,
): Promise<void> {
  const ruling = await rulingOn(store, request).catch((error: unknown) => {
    throw error instanceof BadRuling && !error.isUnknown ? new UsageError(error.message) : error;
  });
  const isSame = await changesNothing(store, ruling);
  if (!isSame) await withSubmit(call, store, (submit) => submit([ruling]));
  const ruled = await outcomeOf(store, ruling.insight_id ?? '');
  if (json) return printJson([ruled]);
  if (isSame) return print(`The lesson ${ruled.insight_id} already has that wording.`);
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
