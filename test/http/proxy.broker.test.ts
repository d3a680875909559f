import { spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { freePort } from '../../src/platform/local/broker-config.js';
import { openPage } from '../support/browser.js';
import { ROOT } from '../support/cli.js';
import { events } from '../support/conversations.js';
import { deployment } from '../support/deployment.js';
import { mcpOverHttp } from '../support/mcp.js';
import { itWith } from '../support/programs.js';
import { scratchFolder } from '../support/scratch.js';

const [, DOCUMENTED] = /```nginx\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/asking.md'), 'utf8'));

async function startNginx(location) {
  const [folder, port] = [scratchFolder(), await freePort()];
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${folder};`,
  );
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid ${folder}/pid; events {}
     http { access_log off; ${paths.join(' ')} server { listen 127.0.0.1:${port}; ${location} } }`,
  );
  const nginx = spawn('nginx', ['-e', 'stderr', '-c', join(folder, 'nginx.conf')], { stdio: 'inherit' });
  onTestFinished(() => void nginx.kill());
  await expect.poll(async () => (await fetch(`http://127.0.0.1:${port}/quality/healthz`)).status).toBe(200);
  return port;
}

itWith('nginx', 'chromium')(
  'the dashboard and MCP work behind nginx, whether it rewrites Host or keeps it',
  async () => {
    const site = await deployment({ API_TOKEN: 'open-sesame' });
    await site.send(events(4, () => ({ occurred_at: '2026-03-04T12:00:00Z' })));
    const url = await site.run().url();
    await site.recorded();
    await expect.poll(() => site.sql('SELECT sum(completed) AS n FROM weekly_metrics')).toEqual([{ n: 4 }]);

    const rewriting = DOCUMENTED.replace('http://127.0.0.1:8710', url);
    expect(rewriting).toContain(url);
    for (const [rated, location] of [
      rewriting,
      rewriting.replace('}', 'proxy_set_header Host $host; }'),
    ].entries()) {
      const port = await startNginx(location);
      // Under a name that is not localhost, and without HTTPS, a browser sends no Sec-Fetch-Site.
      const { page, shows, follow, errors } = await openPage(
        `http://proxy.test:${port}/quality/`,
        { httpCredentials: { username: '', password: 'open-sesame' } },
        ['--host-resolver-rules=MAP proxy.test 127.0.0.1', '--no-proxy-server'],
      );
      await shows('h1', 'too few sessions for alerts');
      await follow('Review');
      await shows('.progress', `${rated} rated`);
      await page.keyboard.type('55');
      await shows('.progress', `${rated + 1} rated`);
      expect(errors).toEqual([]);

      const behind = `http://127.0.0.1:${port}/quality`;
      const { call } = await mcpOverHttp(behind, { authorization: 'Bearer open-sesame' });
      expect((await call('status')).rows).toMatchObject([
        { judges: [{ completed: 4 }], groups: expect.arrayContaining([expect.objectContaining({ lag: 0 })]) },
      ]);
      const fromOtherSite = { authorization: `Basic ${btoa(':open-sesame')}`, origin: 'http://other.test' };
      expect(
        (await fetch(`${behind}/api/feedback`, { method: 'POST', headers: fromOtherSite, body: '[]' }))
          .status,
      ).toBe(403);
      expect((await fetch(`${behind}/api/weekly`)).status).toBe(401);
    }
  },
);
