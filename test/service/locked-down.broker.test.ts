import kafkajs from 'kafkajs';
import { expect, it, onTestFinished } from 'vitest';
import { freePort, withListener } from '../../src/platform/local/broker-config.js';
import { run } from '../../src/platform/local/programs.js';
import { startJavaBroker } from '../support/broker.js';
import { event, events } from '../support/conversations.js';
import { deployment, idsOf } from '../support/deployment.js';
import { serving } from '../support/llm-judge.js';
import { itWith } from '../support/programs.js';
import { scratchFolder } from '../support/scratch.js';
import { chatSpan, otlpBatch } from '../support/spans.js';

const { AclResourceTypes, AclOperationTypes, AclPermissionTypes, ResourcePatternTypes } = kafkajs;
const constantCase = (name) => name.replace(/(?<=[a-z])(?=[A-Z])|-/g, '_').toUpperCase();

async function securedBroker() {
  const cwd = scratchFolder();
  await run(
    'sh',
    [
      '-c',
      'openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem && cat key.pem cert.pem > store.pem',
    ],
    { cwd },
  );
  const port = await freePort();
  const broker = await startJavaBroker((config) => ({
    ...withListener(config, { name: 'SECURE', protocol: 'SASL_SSL', port }),
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': `${cwd}/store.pem`,
    'listener.name.secure.sasl.enabled.mechanisms': 'PLAIN',
    'listener.name.secure.plain.sasl.jaas.config':
      'org.apache.kafka.common.security.plain.PlainLoginModule required user_service="s3cret-pw";',
    'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
    // The plain listener, which the test administers by.
    'super.users': 'User:ANONYMOUS',
  }));
  onTestFinished(() => broker.stop());
  const settings = {
    KAFKA_BROKERS: `127.0.0.1:${port}`,
    KAFKA_SSL_CA_FILE: `${cwd}/cert.pem`,
    KAFKA_SASL_USERNAME: 'service',
    KAFKA_SASL_PASSWORD: 's3cret-pw',
  };
  return { address: broker.address, settings };
}

itWith('java', 'openssl')(
  'runs over SASL and TLS with exactly the planned topics and ACLs, and CREATE_TOPICS=false',
  async () => {
    const { address, settings } = await securedBroker();
    const site = await deployment(
      { ...settings, CREATE_TOPICS: 'false' },
      { broker: address, partitions: 0 },
    );
    const plan = await site.rowsOf(['topics', '--plan']);
    // As on a cluster that was set up for an earlier release, two topics and their ACLs come later.
    const isNew = ({ name }) => [site.topic('feedback'), site.topic('spans')].includes(name);
    const [later, first] = [plan.filter(isNew), plan.filter((item) => !isNew(item))];
    async function createTopics(items) {
      for (const { name, partitions, config } of items.filter(({ kind }) => kind === 'topic'))
        await site.createTopic(name.split('.')[1], partitions, config);
    }
    await createTopics(first);
    await site.send([
      ...events(20, () => ({ user_id: 'u1' })),
      event(20, { user_id: 'u2' }),
      { value: 'junk' },
    ]);

    const service = site.run();
    await service.logged(/Waiting.*authoriz/i);
    const aclsOf = (items) =>
      items
        .filter(({ kind }) => kind === 'acl')
        .flatMap(({ resource, name, pattern, operations }) =>
          operations.map((operation) => ({
            resourceType: AclResourceTypes[constantCase(resource)],
            resourceName: name,
            resourcePatternType: ResourcePatternTypes[constantCase(pattern)],
            operation: AclOperationTypes[constantCase(operation)],
            principal: 'User:service',
            host: '*',
            permissionType: AclPermissionTypes.ALLOW,
          })),
        );
    await site.admin((admin) => admin.createAcls({ acl: aclsOf(first) }));

    await site.recorded();
    expect(idsOf(await site.results())).toEqual(idsOf(events(21)));
    expect(await site.rowsOf(['redrive'])).toMatchObject([{ dead_letter: 1 }]);
    expect(await site.rowsOf(['meta-reflect', '--user', 'u1'])).toMatchObject([{ items: 10 }]);
    expect(await site.rowsOf(['forget', 'u2'])).toMatchObject([{ published: true }]);
    await expect
      .poll(async () => (await site.readJson('weekly-metrics')).findLast(({ scope }) => scope === 'overall'))
      .toMatchObject({ completed: 20, closed: true });
    expect(await site.cli(['health'])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(`needs the topic ${site.topic('feedback')}, and Read and Write`),
    });
    const url = await service.url();
    const headers = { 'content-type': 'application/json' };
    const postSpan = async () =>
      (
        await fetch(`${url}/v1/traces`, {
          method: 'POST',
          headers,
          body: JSON.stringify(otlpBatch(chatSpan('s1', 'Hi', 'Hello.'))),
        })
      ).status;
    const readiness = async () => (await fetch(`${url}/readyz`)).text();
    expect([await postSpan(), await readiness()]).toEqual([
      503,
      expect.stringContaining(`needs the topic ${site.topic('spans')}`),
    ]);
    await createTopics(later);
    await site.admin((admin) => admin.createAcls({ acl: aclsOf(later) }));
    await site.send([{ event_id: 'e1', helpfulness: 1 }], 'feedback');
    await expect.poll(() => site.sql('SELECT event_id FROM feedback')).toEqual([{ event_id: 'e1' }]);
    await expect.poll(postSpan).toBe(200);
    await expect.poll(() => site.sql("SELECT 1 FROM reflections WHERE event_id = 't1-s1'")).toHaveLength(1);
    expect(await readiness()).not.toContain('needs the topic');
    expect(await site.cli(['status'], { KAFKA_SASL_PASSWORD: 'wrong' })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/authentication failed/i),
    });
    expect(await site.cli(['status'], { KAFKA_SSL_CA_FILE: '', KAFKA_SSL: 'true' })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/certificate/),
    });
    expect(service.stderr).not.toContain('s3cret-pw');
  },
);

it('sends the credentials in the URLs of ClickHouse and the registry, and prints none', async () => {
  const server = await serving(() => ({ status: 401, body: { message: 'Unauthorized' } }));
  const url = server.url.replace('//', '//ann:p%40ss@');
  const site = await deployment({ CLICKHOUSE_URL: url, SCHEMA_REGISTRY_URL: url });
  const { code, stdout } = await site.cli(['health']);
  expect([code, stdout]).toEqual([1, expect.not.stringMatching(/p(%40|@)ss/)]);
  expect(server.calls.map(({ headers }) => headers.authorization)).toEqual(
    Array(2).fill(`Basic ${btoa('ann:p@ss')}`),
  );
});
