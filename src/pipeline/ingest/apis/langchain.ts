import type { JsonObject } from '../../../contract/json.js';
import { member, objectsIn } from '../values.js';
import { onlyOne, type Api } from './api.js';

const generationsOf = ({ generations }: JsonObject): JsonObject[] => objectsIn([generations].flat(2));

/** LangChain's LLMResult, which its callbacks and tracers receive from every model. */
export const langChain: Api = {
  isResponse: (response) => generationsOf(response).some(({ text }) => typeof text === 'string'),
  read(response) {
    const generation = onlyOne(generationsOf(response), 'response.generations');
    return {
      messages: [member(generation, 'message') ?? { role: 'assistant', content: member(generation, 'text') }],
      stopReason: member(member(generation, 'generationInfo'), 'finishReason'),
    };
  },
  assemble: () => undefined,
};
