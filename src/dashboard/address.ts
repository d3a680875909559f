// Every filter lives in the page's address, so that a link can be shared and Back works.
import { useEffect, useState } from 'preact/hooks';

/** An empty or missing value removes the parameter, and a list repeats it. */
export type Changes = Record<string, string | number | readonly string[] | null | undefined>;

const CHANGED = 'popstate';

export function query(changes: Changes, base = ''): string {
  const search = new URLSearchParams(base);
  for (const [name, value] of Object.entries(changes)) {
    search.delete(name);
    for (const one of [value ?? ''].flat()) if (one !== '') search.append(name, String(one));
  }
  return `?${search.toString()}`;
}

/** The present address with some parameters changed. */
export const here = (changes: Changes): string => query(changes, location.search);

/** Another view's address. It keeps the app and the judge, which apply to all views. */
export function inView(view: string, changes: Changes = {}): string {
  return query({ view, ...given('app', 'judge'), ...changes });
}

/** The present values of some parameters. */
export function given(...names: string[]): Record<string, string[]> {
  const search = new URLSearchParams(location.search);
  return Object.fromEntries(names.map((name) => [name, search.getAll(name)]));
}

/** With `replace`, Back does not return to the present address. */
export function go(address: string, { replace = false } = {}): void {
  if (address === location.search) return;
  history[replace ? 'replaceState' : 'pushState'](null, '', address);
  dispatchEvent(new Event(CHANGED));
}

/** Follows the address, and lets links within the page change it without loading the page again. */
export function useAddress(): URLSearchParams {
  const [search, setSearch] = useState(location.search);
  useEffect(() => {
    const update = (): void => setSearch(location.search);
    const follow = (event: MouseEvent): void => {
      const address = (event.target as Element).closest('a')?.getAttribute('href');
      if (!address?.startsWith('?') || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)
        return;
      event.preventDefault();
      go(address);
    };
    addEventListener(CHANGED, update);
    addEventListener('click', follow);
    return () => {
      removeEventListener(CHANGED, update);
      removeEventListener('click', follow);
    };
  }, []);
  return new URLSearchParams(search);
}
