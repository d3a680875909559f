// Validates feedback and fills in its defaults. Feedback from Kafka, HTTP, the client and files all passes through here.
import { feedbackSchema, RATED_METRICS, type Feedback } from '../../contract/feedback.js';
import { InvalidEvent, isJsonObject, type JsonObject } from '../../contract/json.js';
import { isPlausibleTime, readTime } from '../../contract/time.js';
import { DAY_MS } from '../../contract/week.js';
import type { OutputRecord } from '../../platform/kafka/driver/records.js';
import { normaliseName } from './field-map.js';
import { describeIssues } from './normalise.js';
import { respelled, timeUnderOtherName } from './time-column.js';
import { coerceId, kindOf } from './values.js';

const FIELDS = new Map(Object.keys(feedbackSchema.shape).map((field) => [normaliseName(field), field]));
const IDS = ['event_id', 'app', 'rater', 'user_id', 'insight_id', 'session_id'];
const SCORES = [...RATED_METRICS, 'resolution'];
const THUMBS = new Map([
  ...'true up thumbsup upvote yes like liked positive good helpful 👍'
    .split(' ')
    .map((word) => [word, 1] as const),
  ...'false down thumbsdown downvote no dislike disliked negative bad unhelpful 👎'
    .split(' ')
    .map((word) => [word, 0] as const),
]);
const NULL_MARKER = /^(null|\\N|#?N\/A|nan)?$/i;

export interface Scale {
  worst: number;
  best: number;
}

export interface FeedbackDefaults {
  /** When it arrived, in epoch milliseconds. */
  time: number;
  kind?: Feedback['kind'];
  /** The scale of the reviews' ratings. Default: 0 to 1. */
  scale?: Scale;
}

export type ReadFeedback =
  | { kind: 'feedback'; feedback: Feedback; isDated?: boolean }
  | { kind: 'invalid'; detail: string; isOffScale?: true };

class OffScale extends InvalidEvent {}

export function readFeedback(raw: unknown, defaults: FeedbackDefaults): ReadFeedback {
  try {
    return { kind: 'feedback', ...accepted(raw, defaults) };
  } catch (error) {
    if (error instanceof OffScale) return { kind: 'invalid', detail: error.message, isOffScale: true };
    if (error instanceof InvalidEvent) return { kind: 'invalid', detail: error.message };
    throw error;
  }
}

function accepted(
  raw: unknown,
  { time, kind: defaultKind = 'thumb', scale }: FeedbackDefaults,
): { feedback: Feedback; isDated: boolean } {
  if (!isJsonObject(raw)) throw new InvalidEvent(`expected a JSON object, received ${kindOf(raw)}`);
  const fields = fieldsOf(raw);
  // Feedback on a reply may carry its session's id, or a column of either other name, which then mean nothing to us.
  const isOfSession = fields.event_id == null && fields.session_id != null && 'resolution' in fields;
  if (!isOfSession) for (const name of ['session_id', 'resolution', 'started_at']) fields[name] = undefined;
  fields.kind ??= isOfSession ? 'review' : defaultKind;
  if (isOfSession && fields.kind !== 'review')
    throw new InvalidEvent('kind: a resolution is given in a review');
  const started =
    fields.started_at == null ? undefined : readTime(respelled(fields.started_at) as string, Date.now());
  if (typeof started === 'object') throw new InvalidEvent(`started_at: ${started.problem}`);
  fields.started_at = started === undefined ? undefined : new Date(started).toISOString();
  fields.occurred_at = respelled(fields.occurred_at);
  if (fields.kind !== 'lesson') fields.undone = undefined;
  for (const flag of ['queued', 'undone'])
    if (typeof fields[flag] === 'string') fields[flag] = /^(true|1)$/i.test(fields[flag]);
  for (const metric of SCORES)
    if (fields[metric] != null) fields[metric] = ratingOf(metric, fields[metric], fields.kind, scale);
  const parsed = feedbackSchema.safeParse(fields, { reportInput: true });
  if (!parsed.success) throw new InvalidEvent(describeIssues(parsed.error));
  const given = parsed.data;

  const now = Date.now();
  const stated = given.occurred_at == null ? otherTime(raw, now) : readTime(given.occurred_at, now);
  if (typeof stated === 'object') throw new InvalidEvent(`occurred_at: ${stated.problem}`);
  // The latest word holds, so nobody could correct this one. A day allows for a local time without its zone.
  if (stated !== undefined && stated > now + DAY_MS)
    throw new InvalidEvent('occurred_at: is more than a day in the future');
  const feedback: Feedback = {
    kind: given.kind ?? defaultKind,
    event_id: given.event_id ?? null,
    app: given.app ?? null,
    helpfulness: given.helpfulness ?? null,
    clarity: given.clarity ?? null,
    rater: given.rater ?? null,
    user_id: given.user_id ?? null,
    comment: given.comment?.toWellFormed() ?? null,
    occurred_at: new Date(stated ?? (isPlausibleTime(time, now) ? time : now)).toISOString(),
    insight_id: given.insight_id ?? null,
    ruling: given.ruling ?? null,
    text: given.text?.toWellFormed() ?? null,
    phrase_ids: given.phrase_ids ?? null,
    ...(given.queued != null && { queued: given.queued }),
    ...(given.undone && { undone: true }),
    ...(given.import_id != null && { import_id: given.import_id }),
    ...(given.session_id != null && { session_id: given.session_id, resolution: given.resolution ?? null }),
    ...(given.started_at != null && { started_at: given.started_at }),
  };
  const missing = missingFrom(
    feedback,
    'helpfulness' in fields || (feedback.kind === 'review' && 'clarity' in fields),
  );
  if (missing) throw new InvalidEvent(missing);
  const unused =
    feedback.kind === 'lesson'
      ? {
          event_id: null,
          helpfulness: null,
          clarity: null,
          user_id: feedback.ruling === 'edit' ? feedback.user_id : null,
        }
      : { insight_id: null, ruling: null, text: null, phrase_ids: null };
  return { feedback: { ...feedback, ...unused }, isDated: stated !== undefined };
}

/** A vote that was changed holds from its last change. The latest word holds, so a time that cannot be read is refused. */
function otherTime(raw: JsonObject, now: number): number | undefined {
  const { time, leftOut } = timeUnderOtherName(raw, now, { preferred: ['updatedat'] });
  if (leftOut[0]) throw new InvalidEvent(leftOut[0].detail);
  return time;
}

/** The vote of a thumb as it was written, before it is converted. */
export function writtenVote(raw: unknown): string {
  return isJsonObject(raw) ? String(fieldsOf(raw).helpfulness) : '';
}

/** Whether a row of a sheet has scores to fill in, and all are still empty. A skip, or a thumb that is taken back, says null. */
export function isUnrated(raw: unknown): boolean {
  const scores = Object.entries(isJsonObject(raw) ? raw : {}).filter(([name]) =>
    SCORES.includes(normaliseName(name)),
  );
  return scores.length > 0 && scores.every(([, value]) => typeof value === 'string' && value.trim() === '');
}

/** The known fields, under any spelling of their names. An empty value becomes null. */
function fieldsOf(raw: JsonObject): JsonObject {
  const fields: JsonObject = {};
  for (const [name, given] of Object.entries(raw)) {
    const field = FIELDS.get(normaliseName(name));
    if (!field || given === undefined || (field === 'session_id' && typeof given === 'object')) continue;
    const value = IDS.includes(field) ? coerceId(field, tidied(field, given)) : tidied(field, given);
    if (fields[field] != null && value !== null && fields[field] !== value)
      throw new InvalidEvent(`${field}: is given twice, with different values`);
    fields[field] ??= value;
  }
  return fields;
}

function tidied(field: string, value: unknown): unknown {
  if (typeof value !== 'string') return value;
  // These must match the interaction's, character for character.
  if (['event_id', 'session_id', 'app'].includes(field)) return value || null;
  const text = value.trim();
  if (NULL_MARKER.test(text)) return null;
  return field === 'kind' || field === 'ruling' ? text.toLowerCase() : text;
}

function ratingOf(metric: string, given: unknown, kind: unknown, scale: Scale | undefined): number {
  const text = ['string', 'number', 'boolean'].includes(typeof given) ? String(given).toLowerCase() : '';
  const isNumber = typeof given === 'number' || /^[-+]?(\d+|\d*[.,]\d+)(e[-+]?\d+)?$/.test(text);
  const value = isNumber
    ? Number(text.replace(',', '.'))
    : kind === 'thumb'
      ? THUMBS.get(text.replace(/[ _-]/, ''))
      : undefined;
  if (value === undefined || !Number.isFinite(value))
    throw new (kind === 'thumb' ? OffScale : InvalidEvent)(
      `${metric}: expected ${kind === 'thumb' ? '1, 0, up or down' : 'a number alone'}, received ${kindOf(given)}`,
    );
  const { worst, best } = (kind === 'review' && scale) || { worst: 0, best: 1 };
  const share = kind === 'thumb' && value === -1 ? 0 : (value - worst) / (best - worst);
  if (share < 0 || share > 1) {
    const advice = scale ? '' : ' Convert it, or read a file with `afterthought feedback --scale 1-5`.';
    throw new OffScale(
      `${metric}: ${value} is not on the scale from ${worst} to ${best}.${value > best ? advice : ''}`,
    );
  }
  if (kind === 'thumb' && (metric !== 'helpfulness' || !Number.isInteger(share)))
    throw new InvalidEvent(
      `${metric}: a thumb has only a helpfulness of 1 or 0. For a rating, set kind to review.`,
    );
  return Math.abs(share);
}

function missingFrom(feedback: Feedback, namesAScore: boolean): string | undefined {
  if (feedback.kind === 'lesson') {
    if (feedback.insight_id === null) return 'insight_id: is required';
    if (feedback.ruling === null) return 'ruling: is required';
    return feedback.ruling === 'edit' && feedback.text === null ? 'text: is required for an edit' : undefined;
  }
  if (feedback.session_id !== undefined) return undefined;
  if (feedback.event_id === null)
    return feedback.kind === 'review'
      ? 'event_id: is required, or session_id with resolution'
      : 'event_id: is required';
  // A misspelt name must not turn a rating into a skip.
  if (namesAScore) return undefined;
  return feedback.kind === 'thumb'
    ? 'helpfulness: is required'
    : 'a review needs helpfulness or clarity. For a skip, set them to null.';
}

/** The key is the feedback's subject, so that all that is said about it stays in order. */
export function feedbackRecord(topic: string, feedback: Feedback): OutputRecord {
  const key = Buffer.from(feedback.event_id ?? feedback.session_id ?? feedback.insight_id ?? '');
  // A review that says nothing of the queue is taken for one from an earlier release.
  const record = feedback.kind === 'review' ? { ...feedback, queued: feedback.queued ?? false } : feedback;
  return { topic, key, value: Buffer.from(JSON.stringify(record)), headers: [] };
}
