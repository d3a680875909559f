import { FatalError, isBug, messageOf, RefusedError } from '../runtime/errors.js';

/** The errors that pass without anyone's help: the server is busy, restarting, or cut off from its peers. */
const PASSING = new Set([
  'ABORTED',
  'ALL_CONNECTION_TRIES_FAILED',
  'ATTEMPT_TO_READ_AFTER_EOF',
  'AZURE_BLOB_STORAGE_ERROR',
  'CANNOT_ASSIGN_ALTER',
  'CANNOT_READ_ALL_DATA',
  'CANNOT_SCHEDULE_TASK',
  'DEADLOCK_AVOIDED',
  'DNS_ERROR',
  'KEEPER_EXCEPTION',
  'NETWORK_ERROR',
  'NOT_ENOUGH_SPACE',
  'NO_ZOOKEEPER',
  'QUERY_WAS_CANCELLED',
  'REPLICA_IS_NOT_IN_QUORUM',
  'S3_ERROR',
  'SERVER_OVERLOADED',
  'SOCKET_TIMEOUT',
  'TABLE_IS_READ_ONLY',
  'TOO_FEW_LIVE_REPLICAS',
  'TOO_MANY_MUTATIONS',
  'TOO_MANY_PARTS',
  'TOO_MANY_SIMULTANEOUS_QUERIES',
  'UNFINISHED',
  'UNKNOWN_EXCEPTION',
  'UNKNOWN_STATUS_OF_INSERT',
  'UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE',
]);

/** The memory of the whole server or user ran out, which other queries may have caused. */
const SHARED_MEMORY_LIMIT = /\(total\)|\(for user\)|\bUser memory limit/i;

/** Recognises a ClickHouse error by its fields, since the embedded engine uses another copy of the class. */
export function clickHouseErrorOf(error: unknown): { code: string; type: string } | undefined {
  if (!(error instanceof Error && 'type' in error && 'code' in error)) return undefined;
  return {
    code: String(error.code),
    type: typeof error.type === 'string' ? error.type : 'UNKNOWN_EXCEPTION',
  };
}

/**
 * Sorts whatever a query threw. An outage becomes a plain Error. Any other answer from ClickHouse, such as bad
 * SQL, a missing grant or a query's memory limit, becomes a RefusedError. Bugs and fatal errors stay as they are.
 */
export function storeErrorOf(error: unknown, connectionName: string): unknown {
  // A truncated response causes a SyntaxError. Treat that as an outage, not as a bug.
  if (error instanceof FatalError || (isBug(error) && !(error instanceof SyntaxError))) return error;
  const message = withoutRowData(messageOf(error));
  const type = clickHouseErrorOf(error)?.type;
  if (type === undefined) return new Error(`${connectionName}: ${message}`, { cause: error });
  const passes = PASSING.has(type) || (type === 'MEMORY_LIMIT_EXCEEDED' && SHARED_MEMORY_LIMIT.test(message));
  return new (passes ? Error : RefusedError)(`ClickHouse (${type}): ${message}`, { cause: error });
}

/** The error for a failed insert quotes the row, which may contain a user's conversation. */
function withoutRowData(message: string): string {
  return message.replace(/(?: before: '|: While executing |\bRow \d+:).*/s, '').trim();
}
