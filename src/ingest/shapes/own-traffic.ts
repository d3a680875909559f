/**
 * Whether a request is one of our own to a judge, by the tags that frame its material. A gateway that logs
 * every call would otherwise have each verdict judged in turn, without end.
 */
export function isOwnTraffic(request: string): boolean {
  const closing =
    /\n<\/((?:reply|item|note|second|word-stems-to-avoid)-[\da-f]{12})>(?:\n\nYour last answer.*)?$/.exec(
      request.slice(-500),
    );
  return closing !== null && request.includes(`<${closing[1] ?? ''}>\n`);
}
