import type { ToolCall } from '../../../contract/evidence.js';
import type { Call } from './parts.js';
import type { Message } from './read.js';

type Step = Pick<Message, 'role' | 'content'> & Partial<Message>;

/** Puts each result beside its call: by id where the log has ids, and otherwise by name and in order. */
export function pairToolCalls(steps: readonly Step[]): ToolCall[] {
  const paired: Call[] = [];
  let waiting = new Set<Call>();
  let waitingByName = new Map<unknown, Set<Call>>();
  const byId = new Map<unknown, Call>();
  for (const [at, step] of steps.entries()) {
    if (step.role === 'tool') {
      const namesakes = waitingByName.get(step.answers?.name);
      const [oldest] = namesakes?.size ? namesakes : waiting;
      const named = step.answers?.id === undefined ? undefined : byId.get(step.answers.id);
      const call = named && waiting.has(named) ? named : oldest;
      const outcome = { result: step.content, failed: step.answers?.failed ?? false };
      if (call) waitingByName.get(call.name)?.delete(call);
      if (call && waiting.delete(call)) Object.assign(call, outcome);
      else paired.push({ id: undefined, name: '', arguments: '', ...outcome });
      continue;
    }
    // A call that was left unanswered must not take the result of a later round.
    if (steps[at - 1]?.role === 'tool') [waiting, waitingByName] = [new Set(), new Map<unknown, Set<Call>>()];
    for (const call of callsOf(step)) {
      paired.push(call);
      byId.set(call.id, call);
      if (call.result !== null) continue;
      waiting.add(call);
      waitingByName.set(call.name, (waitingByName.get(call.name) ?? new Set<Call>()).add(call));
    }
  }
  return paired.map(({ id, ...call }) => call);
}

/** The calls that led to the reply are the steps at the end of `history`. These are the turns before them. */
export function beforeRequest<T extends Step>(history: readonly T[]): T[] {
  return history.slice(
    0,
    history.findLastIndex((turn) => turn.role !== 'tool' && callsOf(turn).length === 0) + 1,
  );
}

export function toolCallsInHistory(history: readonly Step[]): ToolCall[] {
  return pairToolCalls(history.slice(beforeRequest(history).length));
}

/** A turn that has already been turned into text has its calls as lines. */
function callsOf({ role, content, calls = [] }: Step): Call[] {
  if (calls.length > 0 || role !== 'assistant') return calls.map((call) => ({ ...call }));
  return [...content.matchAll(/^\[tool call\] ([^\s(]*)\((.*)\)$/gm)].map(([, name = '', given = '']) => ({
    id: undefined,
    name,
    arguments: given,
    result: null,
    failed: false,
  }));
}
