import { bedrockLog } from './bedrock-log.js';
import { chat } from './chat.js';
import { columns } from './columns.js';
import { langfuse } from './langfuse.js';
import { langSmith } from './langsmith.js';
import { liteLlm } from './litellm.js';
import { loggedCall } from './logged-call.js';
import type { Shape } from './shape.js';
import { shareGpt } from './sharegpt.js';
import { span } from './span.js';

/** The first reader that matches an event reads it, so the more specific ones come first. */
export const SHAPES: readonly Shape[] = [
  loggedCall,
  liteLlm,
  chat,
  shareGpt,
  bedrockLog,
  langfuse,
  langSmith,
  span,
  columns,
];
