import { isReported, type Finding, type Inspection } from './findings.js';

/** Says how the scores came about. It is built from fixed phrases, so nothing that the user wrote can reach it. */
export function explain({ findings, fairRefusal }: Inspection): string {
  const list = (some: Finding[]): string =>
    some.map(({ concern, certainty }) => `${concern} (${Math.round(100 * certainty)}% sure)`).join(', ');
  const found = findings.filter(isReported);
  const suspected = findings.filter((finding) => !isReported(finding) && finding.certainty >= 0.1);
  return [
    fairRefusal && 'The reply declines a request that could do harm.',
    found.length > 0 ? `Found: ${list(found)}.` : 'No defect was found.',
    suspected.length > 0 && `Suspected, which lowers the scores a little: ${list(suspected)}.`,
    found.length === 0 &&
      !fairRefusal &&
      "The scores rest on the reply's form, and its facts were not checked.",
  ]
    .filter(Boolean)
    .join(' ');
}
