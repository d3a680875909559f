import { pino, stdTimeFunctions, type Logger } from 'pino';

export type Log = Logger;

/** Logs JSON lines to stderr, so that stdout has only the command's output. */
export function createLog(level: string): Log {
  return pino(
    {
      level,
      base: undefined,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    process.stderr,
  );
}
