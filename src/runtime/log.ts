import { destination, pino, stdTimeFunctions, type Logger } from 'pino';

export type Log = Logger;

/** JSON lines on stderr, so that stdout carries a command's answer alone. */
export function createLog(level: string): Log {
  return pino(
    {
      level,
      base: undefined,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    destination({ fd: 2, sync: true }),
  );
}
