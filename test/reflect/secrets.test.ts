import { describe, expect, it } from 'vitest';
import { redact } from '../../src/privacy/redact.js';
import { SeededRandom } from '../../src/runtime/seeded-random.js';

const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';
const ALPHABETS = { A: `${LETTERS}0123456789`, L: LETTERS, H: '0123456789abcdef' };

/** `<A16>` stands for 16 random letters and digits, `<L16>` for letters and `<H16>` for hex, so this file holds no secret. */
const WRITTEN = String.raw`
  {"body":"{\"client_secret\":\"<A24>\"}"}
  {\\\"password\\\": \\\"<A12>\\\"}
  "first line\nglpat-<A20>\n"
  "first line\nSG.<A22>.<A43>"
  https://hooks.slack.com/services/T01234567/B01234567/<A24>
  https://discord.com/api/webhooks/1234567890/<A68>
  shpat_<H32> and lin_api_<A40>
  123456789:AA<A33>
  dop_v1_<H64>, then dckr_pat_<A27>.
  xai-<A80>
  Endpoint=sb://x;SharedAccessKey=<A43>=;Name=a
  https://host/blob?sv=2024&sig=<A43>
  tool --api-key <A20> --fast
  ENV DB_PASSWORD <A14>
  curl -u admin:<A12> https://host
  mysql -u root -p<A12> shop
  CREATE USER a IDENTIFIED BY '<A12>';
  SMTP_PASS=<L14>
  passphrase  :	 <L20>
  signing_key = '<H40>'
  const token: string = "<A24>";
  <password><A14></password>
  - name: API_TOKEN@  value: <A24>
  Authorization: Token <H40>
  X-Auth: <A32>
  Set-Cookie: theme=dark; sid=<A32>; Path=/`;

describe('masking', () => {
  it.each(WRITTEN.trim().split(/\n +/))('hides the secret in %s', (form) => {
    const random = new SeededRandom(form);
    for (let draw = 0; draw < 10; draw++) {
      const secrets = [];
      const text = form.replace('@  ', '\n  ').replace(/<([ALH])(\d+)>/g, (_, alphabet, length) => {
        secrets.push(Array.from({ length }, () => random.pick([...ALPHABETS[alphabet]])).join(''));
        return secrets.at(-1);
      });
      for (const secret of secrets) expect(redact(text).text).not.toContain(secret.slice(-8));
    }
  });

  it.each([
    'const token = refreshToken2(session);',
    'secret = load_secret_v2[name]',
    'password: Argon2Hash;',
    'let apiKey: Base64String',
    'login(token = accessToken2, user)',
    'api_key: str = settings.openai_key_v1',
    'API_KEY=your_api_key_here',
    'PASSWORD=${DB_PASSWORD_2}',
    'private_key: /etc/ssl/private/site2024.pem',
    '{"password": "required", "auth": "oauth2-proxy-sidecar"}',
    'max_token: 12345678',
    'Run it with --password followed by the value.',
    'sk_learn_preprocessing_pipeline and hf_hub_download_with_retries',
    'commit 9fceb02d0ae598e95dc970b74767f19372d61af8 in call_Xk29fLq83mZp10sWv7Ty45Bn',
    'IMEI 353918053333337, order 2026030400000001',
  ])('leaves %j alone', (text) => expect(redact(text).text).toBe(text));

  it('hides a password of plain words without calling it a leak', () => {
    expect(redact('DB_PASSWORD=bluewhaleriver')).toEqual({
      text: 'DB_PASSWORD=[REDACTED:secret]',
      containedSecret: false,
    });
  });
});
