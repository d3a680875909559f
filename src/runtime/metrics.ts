import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';

/** This process's figures for Prometheus. Work that a crash or rebalance repeats is counted again. */
export class Metrics {
  readonly registry = new Registry();
  readonly #registers = [this.registry];

  readonly settled = new Counter({
    name: 'afterthought_records_total',
    help: 'Input records settled, by outcome and reason.',
    labelNames: ['outcome', 'reason'],
    registers: this.#registers,
  });
  readonly spans = new Counter({
    name: 'afterthought_spans_total',
    help: 'OTLP spans that became an interaction, or why they were passed over.',
    labelNames: ['outcome'],
    registers: this.#registers,
  });
  readonly tokens = new Counter({
    name: 'afterthought_judge_tokens_total',
    help: 'Tokens that the judge used for results.',
    labelNames: ['direction'],
    registers: this.#registers,
  });
  readonly judgeLatency = new Histogram({
    name: 'afterthought_judge_latency_seconds',
    help: 'Time to a verdict, with retries and waits.',
    buckets: [0.001, 0.01, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300],
    registers: this.#registers,
  });
  readonly inFlight = new Gauge({
    name: 'afterthought_judge_calls_in_flight',
    help: 'Interactions that are with the judge now.',
    registers: this.#registers,
  });
  readonly lag = new Gauge({
    name: 'afterthought_lag_offsets',
    help: 'Offsets that a consumer group has still to pass, over all its workers.',
    labelNames: ['group'],
    registers: this.#registers,
  });
  readonly problems = new Gauge({
    name: 'afterthought_problems',
    help: 'Things that are holding up the work.',
    registers: this.#registers,
  });

  constructor() {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 1000 });
  }
}
