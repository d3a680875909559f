// A slice holds a subject's id. People read and type its name.
import { UsageError } from '../../platform/runtime/errors.js';
import type { Store } from '../../platform/store/store.js';
import type { SubjectNames } from './slice.js';

export async function readSubjectNames(store: Store, app = ''): Promise<SubjectNames> {
  const rows = await store.rows<{ subject: string; name: string }>(
    "SELECT subject, name FROM subjects WHERE app = {app:String} OR {app:String} = ''",
    { app },
  );
  return Object.fromEntries(rows.map(({ subject, name }) => [subject, name]));
}

/** The id of the subject with this name. Anything else, such as an id or the value of an app's own tag, is returned as it is. */
export async function subjectCalled(store: Store, given: string, app = ''): Promise<string> {
  const found = await store.rows<{ app: string; subject: string }>(
    `SELECT app, subject FROM subjects
     WHERE (app = {app:String} OR {app:String} = '') AND lowerUTF8(name) = lowerUTF8({given:String}) AND (
       SELECT count() FROM weekly_metrics_by_subject WHERE subject = {given:String} AND (app = {app:String} OR {app:String} = '')) = 0
     ORDER BY app`,
    { given, app },
  );
  if (new Set(found.map(({ subject }) => subject)).size > 1)
    throw new UsageError(
      `app must be given, because ${found.map((one) => one.app).join(', ')} all have a subject called ${given}.`,
    );
  return found[0]?.subject ?? given;
}
