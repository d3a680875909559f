import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';

/** This process's Prometheus metrics. Work that is repeated after a crash or rebalance is counted again. */
export class Metrics {
  readonly registry = new Registry();
  readonly #registers = [this.registry];

  readonly records = new Counter({
    name: 'afterthought_records_total',
    help: 'Input records processed, by outcome and reason.',
    labelNames: ['outcome', 'reason'],
    registers: this.#registers,
  });
  readonly spans = new Counter({
    name: 'afterthought_spans_total',
    help: 'OTLP spans, by whether they became an interaction or why they were skipped.',
    labelNames: ['outcome'],
    registers: this.#registers,
  });
  readonly feedback = new Counter({
    name: 'afterthought_feedback_total',
    help: 'Records of the feedback topic, by their kind or as dead_letter.',
    labelNames: ['kind'],
    registers: this.#registers,
  });
  readonly foreignRecords = new Counter({
    name: 'afterthought_foreign_records_total',
    help: 'Records on the results topic that are not results, and were skipped.',
    labelNames: ['role'],
    registers: this.#registers,
  });
  readonly #tokens = new Counter({
    name: 'afterthought_judge_tokens_total',
    help: 'Tokens of all calls to the judge, with those for learning and for probing.',
    labelNames: ['direction'],
    registers: this.#registers,
  });
  readonly #cost = new Counter({
    name: 'afterthought_judge_cost_usd_total',
    help: 'What those tokens cost, in US dollars. It stays 0 unless prices are set.',
    registers: this.#registers,
  });
  readonly leftOut = new Counter({
    name: 'afterthought_left_out_total',
    help: 'Versions and tags that could not be used, and were left out of their events.',
    labelNames: ['field', 'reason'],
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
    help: 'Interactions that are being judged now.',
    registers: this.#registers,
  });
  readonly lag = new Gauge({
    name: 'afterthought_lag_offsets',
    help: 'Consumer group lag in offsets, summed over all partitions.',
    labelNames: ['group'],
    registers: this.#registers,
  });
  readonly openAlerts = new Gauge({
    name: 'afterthought_open_alerts',
    help: 'Incidents that have not ended. Only the leader of the aggregate role counts them.',
    registers: this.#registers,
  });
  readonly openTraces = new Gauge({
    name: 'afterthought_open_traces',
    help: 'Traces whose spans this process holds until they are whole.',
    registers: this.#registers,
  });
  readonly score = new Gauge({
    name: 'afterthought_score',
    help: "The mean score of the last 24 hours' replies. Only the http role reports it.",
    labelNames: ['app', 'judge', 'metric'],
    registers: this.#registers,
  });
  readonly scoresLeftOut = new Gauge({
    name: 'afterthought_score_series_left_out',
    help: 'Series that afterthought_score lacks, because it has only those with most replies.',
    registers: this.#registers,
  });
  readonly problems = new Gauge({
    name: 'afterthought_problems',
    help: 'Problems, such as outages, that are blocking work now.',
    registers: this.#registers,
  });

  constructor() {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 1000 });
  }

  countUsage(usage: { input_tokens: number; output_tokens: number }, costUsd: number | null): void {
    this.#tokens.inc({ direction: 'input' }, usage.input_tokens);
    this.#tokens.inc({ direction: 'output' }, usage.output_tokens);
    this.#cost.inc(costUsd ?? 0);
  }
}
