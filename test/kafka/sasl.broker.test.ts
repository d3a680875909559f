import { afterAll, beforeAll, expect, it } from 'vitest';
import { freePort, withListener } from '../../src/platform/local/broker-config.js';
import { startJavaBroker } from '../support/broker.js';
import { events } from '../support/conversations.js';
import { deployment, idsOf } from '../support/deployment.js';
import { serving } from '../support/llm-judge.js';
import { describeWith } from '../support/programs.js';

const part = (json) => Buffer.from(JSON.stringify(json)).toString('base64url');
const LOGIN = 'org.apache.kafka.common.security';

describeWith('java')('on a broker that requires SASL', () => {
  let broker, KAFKA_BROKERS;
  beforeAll(async () => {
    const port = await freePort();
    KAFKA_BROKERS = `127.0.0.1:${port}`;
    broker = await startJavaBroker(
      (config) => ({
        ...withListener(config, { name: 'SECURE', protocol: 'SASL_PLAINTEXT', port }),
        'listener.name.secure.sasl.enabled.mechanisms': 'SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER',
        'listener.name.secure.scram-sha-256.sasl.jaas.config': `${LOGIN}.scram.ScramLoginModule required;`,
        'listener.name.secure.scram-sha-512.sasl.jaas.config': `${LOGIN}.scram.ScramLoginModule required;`,
        // Kafka's default validator takes unsigned tokens, and checks their expiry and scope.
        'listener.name.secure.oauthbearer.sasl.jaas.config': `${LOGIN}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";`,
        'listener.name.secure.oauthbearer.connections.max.reauth.ms': 3_600_000,
      }),
      ['256', '512'].flatMap((bits) => [
        '--add-scram',
        `SCRAM-SHA-${bits}=[name=service,password=s3cret-${bits}]`,
      ]),
    );
  });
  afterAll(() => broker.stop());

  const siteWith = (settings) =>
    deployment(
      { KAFKA_BROKERS, KAFKA_SASL_USERNAME: 'service', ...settings },
      { broker: broker.address, partitions: 1 },
    );

  it.each(['256', '512'])('SCRAM-SHA-%s works, and a wrong password is named as the cause', async (bits) => {
    const site = await siteWith({
      KAFKA_SASL_MECHANISM: `SCRAM-SHA-${bits}`,
      KAFKA_SASL_PASSWORD: `s3cret-${bits}`,
    });
    await site.send(events(5));
    site.run({}, ['--roles', 'reflect']);
    await site.reflected();
    expect(idsOf(await site.results())).toEqual(idsOf(events(5)));
    expect(await site.cli(['publish', '-'], { KAFKA_SASL_PASSWORD: 'wrong' })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/authentication failed/i),
    });
  });

  it('OAUTHBEARER works through an outage of the token endpoint and the expiry of its first token', async () => {
    const lifetime = 8;
    const issue = ({ headers, raw }) => {
      if (headers.authorization !== `Basic ${btoa('service:s3cret%26')}`)
        return { status: 401, body: { error: 'invalid_client' } };
      const now = Date.now() / 1000;
      const claims = {
        sub: 'service',
        scope: new URLSearchParams(raw).get('scope'),
        iat: now - 1,
        exp: now + lifetime,
      };
      return { body: { access_token: `${part({ alg: 'none' })}.${part(claims)}.`, expires_in: lifetime } };
    };
    const issuer = await serving(issue);
    issuer.down();
    const site = await siteWith({
      KAFKA_SASL_PASSWORD: 's3cret&',
      KAFKA_OAUTH_TOKEN_URL: `${issuer.url}/token`,
      KAFKA_OAUTH_SCOPE: 'kafka',
      KAFKA_OAUTH_EXTENSIONS: 'logicalCluster=lkc-1',
    });
    await site.send(events(5));
    const service = site.run({}, ['--roles', 'reflect']);
    await service.logged('KAFKA_OAUTH_TOKEN_URL gave no token');
    await issuer.up();
    await site.reflected();

    // A token is renewed halfway through its life, so the first has expired by the time of the third.
    await expect.poll(() => issuer.calls.length).toBeGreaterThan(2);
    await site.send(events(5, undefined, 5));
    await site.reflected();
    expect(idsOf(await site.results())).toEqual(idsOf(events(10)));
    expect(issuer.calls[0].raw).toBe('grant_type=client_credentials&scope=kafka');
    expect(service.stderr).not.toContain('s3cret');

    expect((await site.cli(['publish', '-'], { KAFKA_SASL_PASSWORD: 'wrong' })).stderr).toContain(
      'HTTP 401 (invalid_client)',
    );
    expect((await site.cli(['publish', '-'], { KAFKA_OAUTH_SCOPE: 'other' })).stderr).toMatch(
      /authentication failed/i,
    );
  });
});
