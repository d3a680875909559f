import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { rowsOf } from '../support/cli.js';
import { event } from '../support/conversations.js';
import { completion } from '../support/judge-answers.js';
import { itWith } from '../support/programs.js';
import { jsonLines, scratchFolder } from '../support/scratch.js';

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return server.address().port;
}

itWith('openssl')(
  'the judge is called through HTTPS_PROXY, also from .env, unless NO_PROXY names it',
  async () => {
    const cwd = scratchFolder();
    const [key, cert] = [join(cwd, 'key.pem'), join(cwd, 'cert.pem')];
    const request = `req -x509 -newkey rsa:2048 -nodes -subj /CN=judge -addext subjectAltName=DNS:localhost`;
    execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
    const judge = await listen(
      https.createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) =>
        response.end(JSON.stringify(completion().body)),
      ),
    );
    const tunnels = [];
    const proxy = await listen(
      http.createServer().on('connect', ({ url }, client) => {
        tunnels.push(url);
        const upstream = connect(judge, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
        client
          .on('error', () => {})
          .pipe(upstream)
          .on('error', () => {})
          .pipe(client);
      }),
    );
    writeFileSync(join(cwd, '.env'), `HTTPS_PROXY=127.0.0.1:${proxy}\n`);
    const env = { JUDGE_URL: `https://localhost:${judge}/v1`, JUDGE_MODEL: 'm', NODE_EXTRA_CA_CERTS: cert };
    const judged = (more) =>
      rowsOf(['try', '-'], { ...env, ...more }, { ownProcess: true, cwd, input: jsonLines([event(0)]) });

    expect(await judged({ NO_PROXY: 'example.org,localhost' })).toMatchObject([{ helpfulness: 0.75 }]);
    expect(tunnels).toEqual([]);
    expect(await judged({})).toMatchObject([{ helpfulness: 0.75 }]);
    expect(tunnels).toEqual([`localhost:${judge}`]);
  },
);
