export type Child = Node | string;

/** Strings become text nodes, so users' text can never become markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function byId(id: string): HTMLElement {
  return document.getElementById(id) as HTMLElement;
}

export function quiet(text: string): HTMLElement {
  return element('p', 'quiet', text);
}

export function table(header: string[], rows: string[][]): HTMLElement {
  const line = (tag: 'th' | 'td', cells: string[]): HTMLElement =>
    element('tr', '', ...cells.map((cell) => element(tag, '', cell)));
  return element('table', '', line('th', header), ...rows.map((cells) => line('td', cells)));
}

/** Fills `target` from `path`. A failure is shown there, with a way to try again. */
export async function load(
  target: HTMLElement,
  path: string,
  show: (answer: never) => Child[] | undefined,
): Promise<void> {
  try {
    // A page opened as user:password@host cannot fetch relative to its own address.
    const response = await fetch(new URL(path, location.origin + location.pathname));
    const answer = (await response.json()) as { error?: string };
    if (!response.ok) throw new Error(answer.error ?? `HTTP ${response.status}`);
    const children = show(answer as never);
    if (children) target.replaceChildren(...children);
  } catch (error) {
    const again = element('button', '', 'Try again');
    again.addEventListener('click', () => void load(target, path, show));
    const why =
      error instanceof TypeError
        ? 'The service does not answer. Is it still running?'
        : (error as Error).message;
    target.replaceChildren(element('p', 'failure', `This could not be loaded. ${why}`), again);
  }
}
