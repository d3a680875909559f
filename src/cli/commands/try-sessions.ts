// `try --sessions`
import { judgeSession, type Reply } from '../../pipeline/sessions/verdict.js';
import { latestSessions } from '../../pipeline/sessions/stored.js';
import type { ReflectionPolicy } from '../../pipeline/reflect/reflect.js';
import { MAX_REPLIES } from '../../pipeline/sessions/parts.js';
import { judgeRows, repliesOf, rowsWithoutForgotten, type GoodRow } from '../input.js';
import { withExistingStore, type Invocation, type JsonOption } from '../invocation.js';
import { sessionsOf } from '../judge-sessions.js';
import { count, dollars, print, printable, printJson, quoted, say } from '../terminal.js';
import { describeInstructions, describeSessionVerdict } from '../transcript.js';

/** A file's sessions may overlap, so more are held than will be judged. */
const HELD_SESSIONS = 2000;

type Options = JsonOption & { last: number; app?: string; showPrompt?: boolean };

export async function trySessions(
  call: Invocation,
  policy: ReflectionPolicy,
  file: string | undefined,
  options: Options,
  signal: AbortSignal,
): Promise<void> {
  const { judge } = policy;
  const sessions = await (file === undefined
    ? lastStored(call, options)
    : lastOfFile(call, policy, file, options));
  if (!judge.sessionPromptFor)
    say('The built-in judge finds only signals. Set JUDGE_URL and JUDGE_MODEL to try an LLM.');
  const trials = judgeRows(
    sessions.map((replies, at) => ({ line: at + 1, replies })),
    call.settings.JUDGE_CONCURRENCY,
    signal,
    async ({ replies }) => ({
      ...(await judgeSession(replies, policy, signal)),
      prompt: options.showPrompt ? judge.sessionPromptFor?.(replies) : undefined,
    }),
  );
  let [judged, tokens, cost] = [0, 0, 0];
  for await (const { verdict, usage, failure, prompt } of trials) {
    if (failure) process.exitCode = 1;
    if (options.json) await printJson([{ ...verdict, ...usage, detail: failure?.detail ?? null, prompt }]);
    else {
      if (prompt && judged === 0) await print(describeInstructions(prompt));
      await print(
        printable(
          `──── ${verdict.app} · ${verdict.session_id} · ${count(verdict.replies, 'reply', 'replies')} ────`,
        ),
      );
      if (prompt) await print(`The prompt:\n${quoted(prompt.user)}`);
      await print(`${describeSessionVerdict(verdict)}${failure ? ` ${printable(failure.detail)}` : ''}\n`);
    }
    [judged, tokens, cost] = [
      judged + 1,
      tokens + (usage?.input_tokens ?? 0) + (usage?.output_tokens ?? 0),
      cost + (verdict.cost_usd ?? 0),
    ];
  }
  const price = tokens === 0 ? '' : ` That took ${tokens} tokens${cost > 0 ? `, for ${dollars(cost)}` : ''}.`;
  const summary = `${judge.id} judged ${count(judged, 'session')}.${price} Nothing was stored.`;
  await (options.json ? Promise.resolve(say(summary)) : print(printable(summary)));
}

async function lastStored(call: Invocation, { last, app }: Options): Promise<[Reply, ...Reply[]][]> {
  const stored = (await withExistingStore(call, (store) => latestSessions(store, last, app))) ?? [];
  if (stored.length === 0)
    throw new Error(
      `No session${app ? ' of this app' : ''} is stored with its text. Name a file of conversations to try.`,
    );
  return stored;
}

async function lastOfFile(
  call: Invocation,
  policy: ReflectionPolicy,
  file: string,
  { last, app }: Options,
): Promise<[Reply, ...Reply[]][]> {
  // Only the rows of the sessions that were seen last are held.
  const kept = new Map<string, GoodRow[]>();
  let total = 0;
  for await (const row of repliesOf(rowsWithoutForgotten(file, call), call, {})) {
    const { interaction } = row;
    if ((app ?? interaction.app) !== interaction.app) continue;
    const key = JSON.stringify([interaction.app, interaction.session_id ?? [interaction.event_id]]);
    const rows = kept.get(key) ?? [];
    total += Number(!kept.delete(key));
    kept.set(key, [...rows, row].slice(-MAX_REPLIES));
    if (kept.size > HELD_SESSIONS) kept.delete(kept.keys().next().value ?? '');
  }
  if (total > last) say(`Judging the last ${last} of ${total} sessions. --last changes that.`);
  return sessionsOf([...kept.values()].slice(-last).flat(), policy).map(({ replies }) => replies);
}
