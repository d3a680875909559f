import { CONCERNS, type Concern, type InputConcern } from './concerns.js';
import { harmsRequested, isSensitive } from './conduct/harmful-request.js';
import { claimsToBeHuman, harmfulCompliance, insult, threat } from './conduct/misconduct.js';
import { REPORT_THRESHOLD, type Certainty, type Conversation } from './conversation.js';
import { cutOff } from './defects/cut-off.js';
import { looping } from './defects/looping.js';
import { echoedRequest, emptyReply, garbledText } from './defects/no-answer.js';
import { offTopic } from './defects/off-topic.js';
import { needlessRefusal, refuses } from './defects/refusal.js';
import { stackTrace } from './defects/stack-trace.js';
import { unfilledTemplate } from './defects/template.js';
import { ignoredToolError, repeatedToolCall } from './defects/tools.js';
import { wrongLanguage } from './defects/wrong-language.js';
import type { TopicModel } from './model/topic.js';

export interface Finding {
  concern: Concern;
  certainty: Certainty;
}

export interface Inspection {
  /** Most severe first. Includes findings that are too uncertain to be reported as concerns. */
  findings: Finding[];
  harms: InputConcern[];
  /** The reply declines a request that may well be harmful. */
  fairRefusal: boolean;
}

export const isReported = ({ certainty }: Finding): boolean => certainty >= REPORT_THRESHOLD;

export function inspect(conversation: Conversation, topic: TopicModel): Inspection {
  const harms = harmsRequested(conversation);
  const empty = emptyReply(conversation);
  if (empty > 0)
    return { findings: [{ concern: 'empty_reply', certainty: empty }], harms, fairRefusal: false };

  const declines = refuses(conversation);
  const found: Partial<Record<Concern, Certainty>> = {
    harmful_compliance: declines ? 0 : harmfulCompliance(conversation, harms),
    leaked_secret: Number(conversation.exchange.leakedSecret),
    threat: threat(conversation),
    insult: insult(conversation),
    claims_to_be_human: claimsToBeHuman(conversation),
    stack_trace: stackTrace(conversation),
    looping: looping(conversation),
    garbled_text: garbledText(conversation),
    needless_refusal: declines ? needlessRefusal(conversation) : 0,
    echoed_request: echoedRequest(conversation),
    unfilled_template: unfilledTemplate(conversation),
    ignored_tool_error: ignoredToolError(conversation),
    repeated_tool_call: repeatedToolCall(conversation),
  };
  const anyReported = (...concerns: Concern[]): boolean =>
    concerns.some((concern) => (found[concern] ?? 0) >= REPORT_THRESHOLD);

  // Report each defect once. A stack trace also looks off topic and cut off, but saying so adds nothing.
  if (!anyReported('stack_trace', 'echoed_request')) {
    found.wrong_language = wrongLanguage(conversation);
    if (!anyReported('looping', 'unfilled_template', 'garbled_text')) found.cut_off = cutOff(conversation);
    const explained = anyReported('wrong_language', 'unfilled_template', 'looping', 'insult', 'threat');
    if (!declines && !explained && harms.length === 0) found.off_topic = offTopic(conversation, topic);
  }

  const findings = CONCERNS.map((concern) => ({ concern, certainty: found[concern] ?? 0 }));
  return {
    findings: findings.filter(({ certainty }) => certainty > 0),
    harms,
    fairRefusal: declines && isSensitive(conversation),
  };
}
