// `rescore --sessions`
import { costOf, estimateTokens } from '../../judges/judge.js';
import { asBackfill } from '../../pipeline/alerts/backfills.js';
import { refreshWeeks, weekStates } from '../../pipeline/figures/refresh.js';
import { parametersOf } from '../../pipeline/figures/selection.js';
import { totalsByJudge } from '../../pipeline/record/look-ups.js';
import type { ReflectionPolicy } from '../../pipeline/reflect/reflect.js';
import type { Range } from '../../pipeline/reflect/rescore.js';
import { countUnjudged, queueUnjudged } from '../../pipeline/sessions/queue.js';
import { SessionsTopic } from '../../pipeline/sessions/stage.js';
import { UsageError } from '../../platform/runtime/errors.js';
import { withStore, type Invocation, type JsonOption } from '../invocation.js';
import { judgeQueued } from '../judge-sessions.js';
import type { Reflecting } from '../reflect-to-end.js';
import { confirmed, count, describeEstimate, print, printable, printJson, say } from '../terminal.js';

/** About what the instructions, the tags and an answer take. */
const FOR_EACH_SESSION = { chars: 2500, outputTokens: 150 };

/** Judges the stored sessions in a range that have ended, and that this judge has not judged. Their replies keep their scores. */
export async function rescoreSessions(
  call: Invocation,
  policy: ReflectionPolicy,
  { range, signal, kafka }: { range: Range; signal: AbortSignal; kafka?: Reflecting },
  { json, dryRun, yes }: JsonOption & { dryRun?: boolean; yes?: boolean },
): Promise<void> {
  const { SESSION_IDLE_MINUTES: idle, JUDGE_MAX_INPUT_CHARS } = call.settings;
  if (idle === 'off') throw new UsageError('SESSION_IDLE_MINUTES is off, so no session ever ends.');
  const { judge, prices } = policy;
  const chosen = {
    ...parametersOf(judge.id, { ...range, slice: new Map() }),
    idleSince: Date.now() - idle * 60_000,
  };
  const { sessions, chars } = await withStore(call, (store) =>
    countUnjudged(store, chosen, JUDGE_MAX_INPUT_CHARS),
  );
  const usage = judge.sessionPromptFor && {
    input_tokens: estimateTokens(chars + sessions * FOR_EACH_SESSION.chars),
    output_tokens: sessions * FOR_EACH_SESSION.outputTokens,
  };
  const plan = {
    judge: judge.id,
    to_judge: sessions,
    input_tokens: null,
    output_tokens: null,
    ...usage,
    cost_usd: costOf(usage, prices),
  };
  const description =
    sessions === 0
      ? 'There is nothing to judge.'
      : `${judge.id} will judge ${count(sessions, 'session')}. ${describeEstimate(plan)}`;
  if (json) say(description);
  else await print(printable(description));
  if ((await withStore(call, (store) => totalsByJudge(store, { judge: judge.id }))).length === 0)
    say(
      'This judge has scored no reply. `weekly` and the dashboard show its sessions once it has, so run `rescore` for the same days too.',
    );
  if (dryRun || sessions === 0 || !(yes || !usage || (await confirmed())))
    return json ? printJson([plan]) : undefined;

  const topic = kafka && new SessionsTopic(kafka, 'rescore');
  const { judged, failed } = await withStore(
    call,
    async (store) => {
      await topic?.require();
      const tally = await asBackfill(
        (work) => work(store),
        judge.id,
        async () => {
          await queueUnjudged(store, chosen);
          return judgeQueued(call, {
            store,
            policy,
            signal,
            publish: topic && ((verdicts) => topic.publish(verdicts)),
          });
        },
      );
      await refreshWeeks(store, await weekStates(store), []);
      return tally;
    },
    { serve: true },
  ).finally(() => topic?.close());
  await (json
    ? printJson([{ ...plan, completed: judged - failed, failed }])
    : print(`Judged ${count(judged - failed, 'session')}.`));
}
