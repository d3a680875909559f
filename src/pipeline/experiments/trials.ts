// Has both sides answer every case, and the judge score the answers.
import { setMaxListeners } from 'node:events';
import pMap from 'p-map';
import { clipMiddle } from '../../contract/clip.js';
import type { Interaction } from '../../contract/interaction.js';
import { redact } from '../../platform/masking/redact.js';
import { SeededRandom } from '../../platform/statistics/seeded-random.js';
import { beforeRequest } from '../ingest/messages/tool-calls.js';
import { reflect, type ReflectionPolicy } from '../reflect/reflect.js';
import { runCommand, type Answer } from './command.js';

export const SIDES = ['baseline', 'candidate'] as const;
export type Side = (typeof SIDES)[number];

/** Only this much of a text is kept for the report. */
const KEPT_CHARS = 1200;

export interface Case {
  set: string;
  interaction: Interaction;
}

/** One run of one command. It has an `error` or `scores`. */
export interface Trial {
  scores?: Record<string, number>;
  error?: string;
  /** The command answered, and it was the judge that failed. */
  byJudge?: boolean;
  reply?: string;
  reasoning?: string | null;
  cost_usd?: number | null;
}

/** `request` is masked. */
export type Outcome = Case & Record<Side, Trial[]> & { request: string };

export interface Experiment {
  commands: Record<Side, string>;
  repeats: number;
  concurrency: number;
  timeoutMs: number;
  policy: ReflectionPolicy;
  signal: AbortSignal;
  onTrial?: (trial: Trial) => void;
}

/**
 * The two runs of a case follow each other, and the sides take turns to go first, so a change in the judge or the model hits
 * both. The cases are shuffled, so those that are done when `signal` aborts are of every set. Only those are returned.
 */
export async function runTrials(cases: readonly Case[], experiment: Experiment): Promise<Outcome[]> {
  const { commands, repeats, concurrency, timeoutMs, signal } = experiment;
  const outcomes = cases.map((one): Outcome => ({
    ...one,
    request: keptOf(one.interaction.input_text, experiment.policy),
    baseline: [],
    candidate: [],
  }));
  const random = new SeededRandom('cases');
  const runs = outcomes
    .map((outcome) => ({ outcome, place: random.fraction() }))
    .sort((a, b) => a.place - b.place)
    .flatMap(({ outcome }) => new Array<Outcome>(repeats).fill(outcome))
    .flatMap((outcome, at) => (at % 2 === 0 ? SIDES : SIDES.toReversed()).map((side) => ({ outcome, side })));

  const failed = new AbortController();
  const ended = AbortSignal.any([signal, failed.signal]);
  setMaxListeners(0, ended);
  const judging: Promise<void>[] = [];
  const end = (error: unknown): void => failed.abort(error);
  await pMap(
    runs,
    async ({ outcome, side }) => {
      const answer = await runCommand(commands[side], inputOf(outcome), timeoutMs, ended).catch(end);
      if (!answer) return;
      // The next command starts while the judge, which has a limit of its own, is at work.
      const judged = trialOf(outcome.interaction, answer, experiment.policy, ended).then((trial) => {
        outcome[side].push(trial);
        experiment.onTrial?.(trial);
      });
      judging.push(judged.catch(end));
    },
    { concurrency },
  );
  await Promise.all(judging);
  if (!signal.aborted) failed.signal.throwIfAborted();
  return outcomes.filter((outcome) => SIDES.every((side) => outcome[side].length === repeats));
}

const keptOf = (text: string, policy: ReflectionPolicy): string =>
  clipMiddle(redact(text, policy.redact).text, KEPT_CHARS);

/** The case without its reply and tool calls. */
function inputOf({ set, interaction }: Case): object {
  const { event_id, app, session_id, user_id, model, version, tags, context, documents, input_text } =
    interaction;
  return {
    set,
    event_id,
    app,
    session_id,
    user_id,
    model,
    version,
    tags,
    history: beforeRequest(interaction.history),
    context,
    documents,
    input_text,
  };
}

async function trialOf(
  recorded: Interaction,
  answer: Answer,
  policy: ReflectionPolicy,
  signal: AbortSignal,
): Promise<Trial> {
  const kept = (text: string): string => keptOf(text, policy);
  if ('error' in answer) return { error: kept(answer.error) };
  const { output_text, documents = recorded.documents, tool_calls = [] } = answer;
  const result = await reflect(
    {
      ...recorded,
      history: beforeRequest(recorded.history),
      output_text,
      documents: [...documents],
      tool_calls: [...tool_calls],
    },
    // Sampling and filters are for live traffic, and nothing here is stored.
    { ...policy, selection: undefined, dropText: false },
    signal,
  );
  const {
    type,
    cost_usd,
    helpfulness,
    clarity,
    alignment_score: alignment,
    groundedness,
    criteria_scores,
    concerns,
  } = result;
  if (type === 'reflection_skipped') return { error: 'The command printed a tool call, and no reply.' };
  if (type === 'reflection_failed')
    return { error: `The judge failed: ${result.detail ?? ''}`, byJudge: true, cost_usd };
  const own = { helpfulness, clarity, alignment, groundedness };
  const scores = [
    ...Object.entries(own),
    ...Object.entries(criteria_scores).map(
      ([name, score]) =>
        [Object.hasOwn(own, name) && name !== 'groundedness' ? `criterion:${name}` : name, score] as const,
    ),
  ];
  return {
    scores: Object.fromEntries(scores.flatMap(([name, score]) => (score === null ? [] : [[name, score]]))),
    reply: kept(output_text),
    reasoning: kept(result.reasoning ?? concerns.join(', ')),
    cost_usd,
  };
}
