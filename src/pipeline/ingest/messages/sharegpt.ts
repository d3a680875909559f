import { member, parseIfJson, textIn, tidyName } from '../values.js';
import type { Dialect } from './parts.js';

const ROLES = new Map([
  ...['gpt', 'chatgpt', 'bing', 'bard', 'bot'].map((name) => [name, 'assistant'] as const),
  ...['observation', 'function_response'].map((name) => [name, 'tool'] as const),
]);

/** ShareGPT's `{from, value}`, with the roles for tools that LLaMA-Factory adds. */
export const shareGpt: Dialect = {
  message({ role, from, value }) {
    if (role !== undefined || typeof from !== 'string' || value === undefined) return undefined;
    const speaker = tidyName(from).replace('-', '_');
    if (speaker !== 'function_call') return { role: ROLES.get(speaker) ?? speaker, content: value };
    const calls = [parseIfJson(value)].flat();
    return {
      role: 'assistant',
      tool_calls: calls.map((call) => ({
        name: member(call, 'name') ?? '',
        arguments: member(call, 'arguments') ?? textIn(call),
      })),
    };
  },
};
