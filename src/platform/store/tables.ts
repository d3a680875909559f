// Every table in the store. Forgetting a user and retention both work from this list, and a test fails if a
// migration creates a table that is not on it.

interface TableDefinition {
  /** The one part of the code that inserts into it. */
  writer:
    | 'migrations'
    | 'settings'
    | 'record'
    | 'aggregate'
    | 'subjects'
    | 'sessions'
    | 'alerts'
    | 'review'
    | 'learn'
    | 'forget';
  /** The column with a user's id, and a filter if only some rows have one. `forget` deletes by it. */
  user?: { column: string; where?: string };
  /** The column with the ids of all the users behind a row. The row goes with any of them. */
  users?: string;
  /** The column by which a row's age is measured. */
  time?: string;
  /** The rows are deleted with their week, after RETAIN_ROWS_DAYS. */
  expiresWithWeek?: boolean;
  /** `forget` deletes its rows last, because they tell which figures must be corrected. */
  feedsFigures?: boolean;
  /** How to find rows that still hold users' text, and the assignments that remove it when it expires. */
  text?: { present: string; remove: string };
}

const USER_ID = { column: 'user_id' };

/** `empty` gives the value that each column has once its text is removed. */
function textIn(empty: Record<string, string>, alsoSet?: string): TableDefinition['text'] {
  const columns = Object.entries(empty);
  const isPresent = ([column, value]: [string, string]): string =>
    value === 'NULL' ? `${column} IS NOT NULL` : `toJSONString(${column}) != toJSONString(${value})`;
  return {
    present: `(${columns.map(isPresent).join(' OR ')})`,
    remove: [...columns.map(([column, value]) => `${column} = ${value}`), alsoSet ?? []].flat().join(', '),
  };
}

const MEMORIES = {
  writer: 'record',
  user: USER_ID,
  time: 'occurred_at',
  text: textIn({ cue: "''" }),
} as const;

const TABLES = {
  schema_migrations: { writer: 'migrations', time: 'applied_at' },
  store_settings: { writer: 'settings', time: 'set_at' },
  read_positions: { writer: 'record' },
  missed_records: { writer: 'record', time: 'noticed_at' },
  damaged_parts: { writer: 'record', time: 'noticed_at' },

  reflection_rows: {
    writer: 'record',
    user: USER_ID,
    time: 'occurred_at',
    expiresWithWeek: true,
    text: textIn(
      {
        input_text: 'NULL',
        output_text: 'NULL',
        context: 'NULL',
        tone_feedback: 'NULL',
        reusable_lesson: 'NULL',
        detail: 'NULL',
        reasoning: 'NULL',
        history: '[]',
        documents: '[]',
        tool_calls: '[]',
        recommendations: '[]',
        self_assessment: 'defaultValueOfArgumentType(self_assessment)',
        memory: 'defaultValueOfArgumentType(memory)',
      },
      'truncated = true',
    ),
  },
  event_times: { writer: 'record', user: USER_ID, time: 'occurred_at', expiresWithWeek: true },
  reflections_by_user: { writer: 'record', user: USER_ID, time: 'occurred_at', expiresWithWeek: true },
  memory_rows: MEMORIES,
  memories_by_user: MEMORIES,
  memories_by_day: MEMORIES,
  score_rows: { writer: 'record', user: USER_ID, time: 'utc_day', expiresWithWeek: true, feedsFigures: true },
  tag_counts: { writer: 'record', time: 'week_start', expiresWithWeek: true },
  week_changes: { writer: 'record', time: 'week_start' },
  // The aggregator adds the row that says that a change is done.
  pending_changes: { writer: 'record', time: 'written_at', expiresWithWeek: true },

  // pipeline/erased.ts also deletes the feedback on a forgotten user's events.
  feedback_rows: {
    writer: 'record',
    user: USER_ID,
    time: 'occurred_at',
    text: textIn({ comment: 'NULL' }),
  },
  feedback_imports: { writer: 'record', time: 'occurred_at' },
  review_offers: { writer: 'review' },

  panes: { writer: 'aggregate', time: 'week_start' },
  week_states: { writer: 'aggregate', time: 'week_start' },
  weekly_rows: { writer: 'aggregate', user: { column: 'key', where: "scope = 'user'" }, time: 'week_start' },
  daily_rows: { writer: 'aggregate', time: 'day' },
  corrected_weeks: { writer: 'aggregate', time: 'week_start' },
  frozen_corrected: { writer: 'aggregate', time: 'week_start' },
  frozen_thumbs: { writer: 'aggregate', time: 'week_start' },

  // Much of a request can be recovered from its vector. subjects/names.ts takes a forgotten user's words out of names.
  session_subjects: {
    writer: 'subjects',
    user: USER_ID,
    time: 'occurred_at',
    expiresWithWeek: true,
    text: textIn({ vector: "''" }),
  },
  discoveries: { writer: 'subjects' },
  subject_names: { writer: 'subjects' },
  subject_progress: { writer: 'subjects', time: 'week_start' },
  subject_heartbeats: { writer: 'subjects' },

  session_queue: { writer: 'sessions', user: USER_ID, time: 'occurred_at', expiresWithWeek: true },
  session_rows: {
    writer: 'sessions',
    user: USER_ID,
    users: 'user_ids',
    time: 'ended_at',
    expiresWithWeek: true,
    text: textIn({ summary: 'NULL' }),
  },

  alert_rows: { writer: 'alerts', time: 'raised_at' },
  alert_endings: { writer: 'alerts', time: 'ended_at' },
  alert_states: { writer: 'alerts', time: 'checked_until' },
  alert_progress: { writer: 'alerts' },
  backfills: { writer: 'record', time: 'expires_at' },
  alert_checks: { writer: 'alerts', time: 'week_start' },
  alert_deliveries: { writer: 'alerts' },

  // The next three are derived from memory_rows. learning/clean-up.ts deletes their rows when the source is gone.
  phrase_links: { writer: 'learn' },
  text_vectors: { writer: 'learn' },
  insight_wordings: { writer: 'learn', time: 'written_at' },
  merge_rulings: { writer: 'learn' },
  meta_score_rows: {
    writer: 'learn',
    user: USER_ID,
    time: 'scored_at',
    text: textIn({ tone_feedback: 'NULL' }),
  },
  meta_summary_rows: { writer: 'learn', user: USER_ID, time: 'computed_at' },
  insight_reviews: { writer: 'learn', user: USER_ID, time: 'scored_at' },
  lesson_digest_rows: { ...MEMORIES, writer: 'learn' },
  lesson_digests: { writer: 'learn' },
  job_runs: { writer: 'learn', time: 'due_at' },

  erasures: { writer: 'forget' },
  erased_events: { writer: 'forget' },
} satisfies Record<string, TableDefinition>;

export type Table = keyof typeof TABLES;

export const ALL_TABLES = (Object.entries(TABLES) as [Table, TableDefinition][]).map(([name, table]) => ({
  name,
  ...table,
}));
