import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { KAFKA_IMAGE } from '../../src/platform/local/broker-config.js';
import { DEFINITIONS } from '../../src/platform/settings/definitions.js';
import { parseSettings } from '../../src/platform/settings/settings.js';
import { OLDEST_CLICKHOUSE } from '../../src/platform/store/migrations.js';
import { ROOT } from '../support/cli.js';
import { clickHouseContainer } from '../support/clickhouse.js';

const withDefaults = (text) => text.replace(/\$\{\w+:?[-?]([^}]*)\}/g, '$1');
const { services } = parse(withDefaults(readFileSync(`${ROOT}/docker-compose.yml`, 'utf8')));
const { environment, depends_on } = services.afterthought;

describe('docker-compose.yml', () => {
  it('gives the service only settings that exist, with values that it accepts', () => {
    expect(Object.keys(DEFINITIONS)).toEqual(expect.arrayContaining(Object.keys(environment)));
    expect(parseSettings(environment).KAFKA_BROKERS).toEqual(['kafka:19092']);
  });

  it('points the service at the other three, and starts it after them', () => {
    expect(services.kafka.image).toBe(KAFKA_IMAGE);
    expect(services.kafka.environment.KAFKA_ADVERTISED_LISTENERS).toContain(
      `://${environment.KAFKA_BROKERS}`,
    );
    const hosts = [
      'kafka',
      ...[environment.SCHEMA_REGISTRY_URL, environment.CLICKHOUSE_URL].map((url) => new URL(url).hostname),
    ];
    expect(Object.keys(depends_on).sort()).toEqual(hosts.sort());
    for (const host of hosts) expect(services[host].healthcheck.test).toBeTruthy();
  });

  it('passes on every setting, except those that say how to reach its own containers', () => {
    const fixed =
      /^(KAFKA_(BROKERS|SSL|SASL|OAUTH).*|SCHEMA_REGISTRY_URL|CLICKHOUSE_URL|DATA_DIR|HOST|PORT|API_TOKEN|DASHBOARD_URL)$/;
    expect(
      Object.keys(DEFINITIONS).filter((name) => !fixed.test(name) && environment[name] !== null),
    ).toEqual([]);
  });

  it('restarts every container, and runs the oldest supported ClickHouse', () => {
    for (const [name, { restart }] of Object.entries(services)) expect(restart, name).toBe('unless-stopped');
    expect(services.clickhouse.image).toBe(`clickhouse/clickhouse-server:${OLDEST_CLICKHOUSE}`);
  });

  it('publishes ports on loopback alone', () => {
    const ports = Object.values(services).flatMap((service) => service.ports ?? []);
    expect(ports.length).toBeGreaterThan(0);
    for (const port of ports) expect(port).toMatch(/^127\.0\.0\.1:/);
  });

  it('builds from files that exist', () => {
    const copied = [
      ...readFileSync(`${ROOT}/Dockerfile`, 'utf8').matchAll(/^COPY (?!--from)(.+) \S+$/gm),
    ].flatMap(([, paths]) => paths.split(' '));
    expect(copied).toContain('schemas');
    expect(copied.filter((path) => !existsSync(`${ROOT}/${path}`))).toEqual([]);
  });
});

it("the tests' ClickHouse container is Compose's version, needs a password and listens on loopback alone", async () => {
  const { createOpts, hostConfig } = await clickHouseContainer('secret');
  expect(createOpts.Image).toBe(services.clickhouse.image);
  expect(createOpts.Env).toEqual(['CLICKHOUSE_USER=test', 'CLICKHOUSE_PASSWORD=secret']);
  expect(hostConfig.PortBindings).toEqual({ '8123/tcp': [{ HostIp: '127.0.0.1', HostPort: '0' }] });
});
