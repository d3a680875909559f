// Puts alerts into words.
import { DateTime } from 'luxon';
import type { Alert, AlertState } from '../../contract/alert.js';
import { printable } from '../../platform/runtime/text.js';
import { FAILURE_SHARE, paneMetric, riseIsWorse, STRUGGLE } from '../figures/metric.js';
import { describeSlice, SUBJECT } from '../figures/slice.js';
import { describeCause } from '../figures/what-grew.js';

/** If mix explains more of a change than this, the text gives the like-for-like figure too. */
const NOTABLE_MIX = 0.015;

/** A row of the `alerts` view. */
export type AlertRow = Omit<
  Alert & AlertState,
  'schema_version' | 'text' | 'state_text' | 'subject_name' | 'app'
> & {
  app: string;
  baseline_slice: Record<string, string>;
  baseline_gaps: number[][];
};

type Named = AlertRow & Pick<AlertState, 'subject_name'>;

/** An alert's slice, or a successor's, in words. */
export function describeSliceOf(
  { slice, subject_name }: Pick<Named, 'slice' | 'subject_name'>,
  own = slice,
): string {
  return describeSlice(own, subject_name === null ? {} : { [slice[SUBJECT] ?? '']: subject_name });
}

const percent = (share: number): string => `${Math.round(share * 100)}%`;
const figure = (alert: AlertRow, mean: number): string =>
  riseIsWorse(paneMetric(alert)) ? percent(mean) : mean.toFixed(2);
const timeIn = (zone: string, time: string): string =>
  DateTime.fromISO(time, { zone, locale: 'en-GB' }).toFormat("cccc HH:mm '('d LLLL, z')'");

export function describeAlert(alert: Named, zone: string): string {
  const { baseline_mean, recent_mean, like_for_like, concerns, causes, of_sessions } = alert;
  const metric = paneMetric(alert);
  const grew = [
    ...concerns.map(
      ({ concern, before, after }) =>
        `${concern} (${percent(before)} to ${percent(after)} of ${of_sessions ? 'sessions' : 'replies'})`,
    ),
    ...causes.map((cause) => `${describeCause(cause)} (${percent(cause.before)} to ${percent(cause.after)})`),
  ];
  const mix = recent_mean - baseline_mean - (like_for_like ?? NaN);
  const worsened = riseIsWorse(metric) ? 'rose' : 'fell';
  const verb = recent_mean > baseline_mean === riseIsWorse(metric) ? worsened : 'went';
  const levels = `${verb} from ${figure(alert, baseline_mean)} to ${figure(alert, recent_mean)}`;
  return plainText(
    [
      `${sentenceOn(alert, levels)}, since ${timeIn(zone, alert.since)}.`,
      Math.abs(mix) > NOTABLE_MIX
        ? `Like for like, it ${worsened} by ${Math.abs(like_for_like ?? 0).toFixed(2)}.`
        : [],
      grew.length > 0 ? `What grew: ${grew.join(', ')}.` : 'No one concern grew.',
    ]
      .flat()
      .join(' '),
  );
}

const ENDINGS = {
  recovered: 'The people who were hit are back near the baseline.',
  no_traffic: 'The people who were hit have stopped coming, so nothing shows that it is fixed.',
  judge_changed: "The judge has changed, and the new one's scores cannot show that it is fixed.",
};

/** What has become of the incident. It is empty until an open one has been measured again. */
export function describeState(alert: Named, zone: string): string {
  const { ended_at, end_reason, successors, current_mean, current_sessions, current_since } = alert;
  return plainText(
    [
      successors.length > 0 &&
        `It went on with ${successors.map((one) => describeSliceOf(alert, one)).join(', and with ')}.`,
      ended_at !== null &&
        end_reason !== null &&
        `It ${end_reason === 'recovered' ? 'recovered' : 'ended without a recovery'} on ${timeIn(zone, ended_at)}. ${ENDINGS[end_reason]}`,
      current_mean !== null &&
        current_since !== null &&
        `It is now ${figure(alert, current_mean)}, over ${String(current_sessions)} sessions since ${timeIn(zone, current_since)}.`,
    ]
      .filter(Boolean)
      .join(' '),
  );
}

export function describeEnding(alert: Named): string {
  const [metric, { end_reason }] = [paneMetric(alert), alert];
  const predicate =
    end_reason === 'recovered'
      ? `is no longer ${riseIsWorse(metric) ? 'high' : 'low'}`
      : 'has not been seen to recover';
  const closed = end_reason === 'recovered' ? '' : ', but its incident has ended';
  return plainText(`${sentenceOn(alert, predicate)}${closed}. ${ENDINGS[end_reason ?? 'recovered']}`);
}

function sentenceOn(alert: Named, predicate: string): string {
  const { metric, app } = alert;
  const where = describeSliceOf(alert);
  const bare = alert.of_sessions ? metric.replace(/^.*:/, '') : metric;
  const name =
    {
      [FAILURE_SHARE]: 'The share of replies that the judge fails on',
      [STRUGGLE]: 'The share of sessions in which users struggle',
    }[paneMetric(alert)] ?? bare.charAt(0).toUpperCase() + bare.slice(1);
  return `${name} in ${app} ${predicate}${where && ` for ${where}`}`;
}

/** Producers choose the names in the text, and Slack would take `<!channel>` or `<url|words>` for markup. */
export function plainText(text: string): string {
  return printable(text).replaceAll('<', '‹').replaceAll('>', '›');
}
