import { textIn } from '../values.js';
import type { Dialect } from './parts.js';

const BOOKKEEPING = ['mcp_list_tools', 'mcp_approval_response', 'item_reference', 'compaction'];

/** Items of OpenAI's Responses API that are no part of the conversation are left out, as reasoning is. */
export const openAiResponses: Dialect = {
  message(item) {
    if (item.type === 'mcp_approval_request') return { ...item, type: 'mcp_call' };
    // Commentary is what the model says about its progress before its final answer.
    const isLeftOut = item.phase === 'commentary' || BOOKKEEPING.includes(textIn(item.type));
    return isLeftOut ? { type: 'reasoning' } : undefined;
  },
};
