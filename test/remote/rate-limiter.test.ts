// In a file of its own: fake timers would also fire those of an HTTP client in the same process.
import { describe, expect, it, vi } from 'vitest';
import { RateLimiter } from '../../src/remote/rate-limiter.js';

describe('the rate limiter', () => {
  it('lets through no more than the requests per minute, and live calls before background ones', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'performance'] });
    const limiter = new RateLimiter({ concurrency: 8, requestsPerMinute: 30 });
    const admitted = [];
    const acquire = (priority) =>
      limiter
        .acquire(priority, new AbortController().signal)
        .then(() => admitted.push(priority) && limiter.release());
    for (const priority of ['live', 'background', ...Array(39).fill('live')]) void acquire(priority);
    await vi.advanceTimersByTimeAsync(59_999);
    const firstMinute = [...admitted];
    await vi.advanceTimersByTimeAsync(60_000);
    vi.useRealTimers();
    expect(firstMinute).toEqual(Array(30).fill('live'));
    expect(admitted.indexOf('background')).toBe(40);
  });
});
