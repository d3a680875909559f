import { createHash } from 'node:crypto';
import { endsInToolCall } from '../contract/evidence.js';
import type { Interaction } from '../contract/interaction.js';

interface Filter {
  include?: readonly string[];
  exclude?: readonly string[];
}

/** The sampling rate and filters that decide which events are judged. */
export interface Selection {
  sampleRate: number;
  apps: Filter;
  models: Filter;
}

type SkipReason = 'disabled' | 'tool_call' | 'filtered' | 'sampled_out';

export function skipReason(
  {
    reflect,
    app,
    model,
    event_id,
    session_id,
    output_text,
  }: Pick<Interaction, 'reflect' | 'app' | 'model' | 'event_id' | 'session_id' | 'output_text'>,
  selection: Selection | undefined,
): SkipReason | undefined {
  if (!reflect) return 'disabled';
  if (endsInToolCall(output_text)) return 'tool_call';
  if (!selection) return undefined;
  if (!passes(selection.apps, app) || !passes(selection.models, model ?? '')) return 'filtered';
  return selection.sampleRate < 1 && samplePosition(session_id ?? event_id) >= selection.sampleRate
    ? 'sampled_out'
    : undefined;
}

function passes({ include, exclude }: Filter, value: string): boolean {
  return (include?.includes(value) ?? true) && !exclude?.includes(value);
}

/**
 * Hashes a session's id to [0, 1). A replay samples the same sessions, and a higher rate samples a superset. Sampling
 * single replies would keep long sessions more often than short ones, and so shift the mean over sessions.
 */
function samplePosition(id: string): number {
  return createHash('sha256').update(id).digest().readUIntBE(0, 6) / 2 ** 48;
}
