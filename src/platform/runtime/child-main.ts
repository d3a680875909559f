// The program of a `Child`. It calls the functions that its parent names.
import type { Call, Returned } from './child.js';
import { messageOf } from './errors.js';

async function valueOf({ module, name, given }: Call): Promise<unknown> {
  const functions = (await import(`../../${module}.js`)) as Record<string, (...given: unknown[]) => unknown>;
  return functions[name]?.(...given);
}

process.on('message', (call: Call) => {
  const answer = (returned: Omit<Returned, 'id'>): unknown => process.send?.({ id: call.id, ...returned });
  valueOf(call).then(
    (value) => answer({ value }),
    (error: unknown) => answer({ error: messageOf(error) }),
  );
});
process.on('disconnect', () => process.exit());
// Ctrl-C reaches the whole process group, and the parent may still have work to finish.
process.on('SIGINT', () => undefined);
