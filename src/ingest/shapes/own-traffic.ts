/**
 * Recognises Afterthought's own requests to the judge by the tags in the prompt. Without this check, a
 * gateway that logs every LLM call would feed each verdict back in to be judged, in an endless loop.
 */
export function isOwnTraffic(request: string): boolean {
  const closing =
    /\n<\/((?:reply|item|note|second|word-stems-to-avoid)-[\da-f]{12})>(?:\n\nYour last answer.*)?$/.exec(
      request.slice(-500),
    );
  return closing !== null && request.includes(`<${closing[1] ?? ''}>\n`);
}
