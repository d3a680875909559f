import { InvalidEvent } from '../../../contract/limits.js';
import { asCompletion } from '../apis/bedrock-models.js';
import { member, parseIfJson } from '../values.js';
import { fieldsOfCall } from './logged-call.js';
import { dimensionsInMetadata } from './metadata.js';
import { ifUnique, type Shape } from './shape.js';

/** Amazon Bedrock's model invocation log. Its bodies are those of Converse, or of the model's own API. */
export const bedrockLog: Shape = {
  matches: ({ schemaType }) => schemaType === 'ModelInvocationLog',
  read(event, reading) {
    if (event.errorCode) throw new InvalidEvent('errorCode: the call failed, so there is no reply');
    const [request, response] = ['input', 'output'].map((side) => {
      const body = member(parseIfJson(event[side]), `${side}BodyJson`);
      if (body !== undefined) return body;
      throw new InvalidEvent(
        `${side}.${side}BodyJson: is missing. Bedrock writes a body of over 100 KB to S3 instead.`,
      );
    });
    const completion = asCompletion(response);
    const prompt = member(parseIfJson(request), 'prompt', 'inputText', 'message');
    if (member(parseIfJson(response), 'embedding', 'embeddings'))
      throw new InvalidEvent('output: holds an embedding, and no reply');
    return {
      ...fieldsOfCall(completion && prompt ? { prompt } : request, completion ?? response, reading),
      ...dimensionsInMetadata(event.requestMetadata),
      event_id: ifUnique(event.requestId),
      model: event.modelId,
      occurred_at: event.timestamp,
    };
  },
};
