// In a file of its own: fake timers would also fire those of an HTTP client in the same process.
import { describe, expect, it, vi } from 'vitest';
import { RateLimiter } from '../../src/platform/remote/rate-limiter.js';

describe('the rate limiter', () => {
  it('lets through no more than the requests per minute, and one background call in ten under full load', async () => {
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
    expect(firstMinute).toHaveLength(30);
    expect(admitted.indexOf('background')).toBe(10);
  });

  it('starts a background call while more than half of the slots stay in use', async () => {
    const limiter = new RateLimiter({ concurrency: 8 });
    const { signal } = new AbortController();
    for (let held = 0; held < 5; held++) await limiter.acquire('live', signal);
    void limiter.acquire('background', signal);
    expect(limiter.inFlight).toBe(5);
    for (let passing = 0; passing < 9; passing++)
      await limiter.acquire('live', signal).then(() => limiter.release());
    expect(limiter.inFlight).toBe(6);
  });
});
