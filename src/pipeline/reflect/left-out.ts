import { redact, type PersonalKind } from '../../platform/masking/redact.js';
import type { Health } from '../../platform/runtime/health.js';
import type { Metrics } from '../../platform/runtime/metrics.js';
import type { LeftOut } from '../ingest/dimensions.js';

const NOTICE_MS = 3_600_000;

/**
 * Builds a function that counts an optional value that was left out, and names it in a notice. There is one
 * notice for each field and reason. It is withdrawn after an hour without another case.
 */
export function leftOutReporter(
  health: Health,
  metrics: Metrics,
  personal: readonly PersonalKind[],
): (leftOut: LeftOut) => void {
  const timers = new Map<string, NodeJS.Timeout>();
  return ({ field, reason, detail }) => {
    metrics.leftOut.inc({ field, reason });
    const source = `${field} left out (${reason})`;
    health.notice(source, `${redact(detail, personal).text} The event was kept.`);
    clearTimeout(timers.get(source));
    timers.set(source, setTimeout(() => health.notice(source, undefined), NOTICE_MS).unref());
  };
}
