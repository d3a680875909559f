// In a file of its own: fake timers would also fire those of an HTTP client in the same process.
import { describe, expect, it, vi } from 'vitest';
import { Gate } from '../../src/judges/remote/gate.js';

describe('the gate', () => {
  it('lets through no more than the requests per minute, and live calls before background ones', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'performance'] });
    const gate = new Gate({ concurrency: 8, requestsPerMinute: 30 });
    const admitted = [];
    const enter = (priority) =>
      gate.enter(priority, new AbortController().signal).then(() => admitted.push(priority) && gate.leave());
    for (const priority of ['live', 'background', ...Array(39).fill('live')]) void enter(priority);
    await vi.advanceTimersByTimeAsync(59_999);
    const firstMinute = [...admitted];
    await vi.advanceTimersByTimeAsync(60_000);
    vi.useRealTimers();
    expect(firstMinute).toEqual(Array(30).fill('live'));
    expect(admitted.indexOf('background')).toBe(40);
  });
});
