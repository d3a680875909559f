// The kinds of value that a setting can take, each with the message for a value that is not one.
import { Cron } from 'croner';
import { IANAZone } from 'luxon';
import { z } from 'zod';
import { isJsonObject, parseJson, type JsonObject } from '../../contract/json.js';
import { readTime } from '../../contract/time.js';

export function wholeNumber(min: number, max: number): z.ZodType<number> {
  const error = `must be a whole number from ${min} to ${max}`;
  return z.coerce.number({ error }).int(error).min(min, error).max(max, error);
}

export function numberBetween(min: number, max: number): z.ZodType<number> {
  const error = `must be a number from ${min} to ${max}`;
  return z.coerce.number({ error }).min(min, error).max(max, error);
}

export function oneOf<const T extends readonly [string, ...string[]]>(values: T): z.ZodType<T[number]> {
  return z
    .string()
    .toLowerCase()
    .pipe(z.enum(values, `must be one of ${values.join(', ')}`));
}

export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .string()
    .transform((text): unknown[] =>
      text
        .split(',')
        .map((entry) => entry.trim())
        .filter(Boolean),
    )
    .pipe(z.array(item));
}

export function orOff<T>(kind: z.ZodType<T>, error: string): z.ZodType<T | 'off'> {
  return z.union([oneOf(['off']), kind], { error });
}

export const text = z.string();

export const flag = z.stringbool({ error: 'must be true or false' });

export const httpUrl = z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' });

export const kafkaName = z
  .string()
  .regex(/^[\w.-]{1,200}$/, 'may hold only letters, digits, ".", "_" and "-"');

export const sqlName = z.string().regex(/^[A-Za-z_][\w-]*$/, 'may hold only letters, digits, "_" and "-"');

export const brokerAddress = z
  .string()
  .regex(/^[\w.-]+:\d{1,5}$/, 'must be host:port, or several separated by commas')
  .refine((address) => !(Number(address.split(':')[1]) > 65_535), 'has a port above 65535');

export const timeZone = z
  .string()
  .refine((zone) => IANAZone.isValidZone(zone), 'must be an IANA time zone, such as Europe/Berlin');

export const startingPoint = z.string().transform((value, context): 'earliest' | 'latest' | number => {
  if (value === 'earliest' || value === 'latest') return value;
  const time = readTime(value, Date.now());
  if (typeof time === 'number') return time;
  context.addIssue('must be earliest, latest, or a time such as 2026-03-01T00:00:00Z');
  return z.NEVER;
});

export const headerValue = z.string().regex(/^[!-~]+$/, 'may hold only printable ASCII, without spaces');

export const cronPattern = z.string().refine((pattern) => {
  try {
    return pattern === 'off' || (!pattern.includes(':') && new Cron(pattern).nextRun() !== null);
  } catch {
    return false;
  }
}, 'must be a cron pattern, such as "0 2 * * *", or off');

export const extraBody = z.string().transform((value, context): JsonObject => {
  const parsed = parseJson(value);
  const body = parsed.kind === 'value' && isJsonObject(parsed.value) ? parsed.value : undefined;
  const fixed = ['model', 'messages', 'stream'].find((name) => body && name in body);
  if (body && !fixed) return body;
  context.addIssue(
    fixed ? `must not set ${fixed}` : 'must be a JSON object, such as {"enable_thinking": false}',
  );
  return z.NEVER;
});
