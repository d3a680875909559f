import { describe, expect, it } from 'vitest';
import { parseSettings } from '../../src/platform/settings/settings.js';
import { subscriptionOf, topicNames } from '../../src/topology.js';

describe('settings', () => {
  it('name topics and groups by the prefix, unless overridden', () => {
    const settings = parseSettings({
      TOPIC_PREFIX: 'prod',
      TOPIC_INTERACTIONS: 'chat-log',
      KAFKA_GROUP_PREFIX: '',
    });
    expect(topicNames(settings)).toMatchObject({ interactions: 'chat-log', reflections: 'prod.reflections' });
    expect(subscriptionOf(settings, 'reflect').groupId).toBe('prod.reflect');
    expect(subscriptionOf({ ...settings, KAFKA_GROUP_PREFIX: 'again' }, 'reflect').groupId).toBe(
      'again.reflect',
    );
  });

  it.each([
    ['KAFKA_BROKERS', 'localhost'],
    ['KAFKA_BROKERS', 'a:9092,b:99999'],
    ['JUDGE_CONCURRENCY', '0'],
    ['JUDGE_CONCURRENCY', '1.5'],
    ['CREATE_TOPICS', 'maybe'],
    ['START_FROM', 'yesterday'],
    ['OUTPUT_FORMAT', 'xml'],
    ['OUTPUT_FORMAT', 'avro'],
    ['WEEK_TIMEZONE', 'Berlin'],
    ['TOPIC_PREFIX', 'a b'],
    ['CLICKHOUSE_URL', 'tcp://user:hunter2@host'],
    ['CLICKHOUSE_URL', 'http://user:hunter2@host/db'],
    ['CLICKHOUSE_DATABASE', 'a;b'],
    ['REDACT', 'email,names'],
  ])('refuse %s=%s by name, and without a password', (name, value) => {
    expect(() => parseSettings({ [name]: value })).toThrow(new RegExp(`^${name} (?!.*hunter2)`));
  });

  it('refuse an output that would feed the input', () => {
    expect(() => parseSettings({ TOPIC_REFLECTIONS: 'ai.interactions' })).toThrow(
      'both name ai.interactions',
    );
  });
});
