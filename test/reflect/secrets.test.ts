import { describe, expect, it } from 'vitest';
import { redact } from '../../src/platform/masking/redact.js';
import { SeededRandom } from '../../src/platform/statistics/seeded-random.js';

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
  Set-Cookie: theme=dark; sid=<A32>; Path=/
  aws configure set aws_secret_access_key <A40>
  postgres://app:<A8>@<A8>@db/shop
  postgres://app:<A8>/<A8>@db/shop
  https://<H40>@git.test/shop.git
  https://host/maps?key=<A32>&q=Kiel
  AZURE_OPENAI_KEY=<H32>
  API_KEY_PROD=<A32>
  DB_PASSWORD=a1b(<A8>
  DB_PASSWORD='<A8>"1<A8>'
  os.getenv("API_KEY", "<A32>")
  db.setPassword("<A20>");
  get(url, auth=("admin", "<A16>"))
  #define WIFI_PASSWORD "<A20>"
  var apiKey string = "<A24>"
  SECRET = b"<A24>"
  **Password:** <A14>
  | password | <A20> |
  密码：<A14>
  The API key for staging is <A32>
  api_key: >-@  <A32>
  %22password%22%3A%22<A16>%22
  authorization: basic <A16>
  Authorization: Bearer 12|<A40>
  docker login -u me -p <A16>
  xapp-1-A0123456789-1234567890123-<H64>
  # -----BEGIN EC ${'PRIVATE'} KEY-----@  # <A64>\n# -----END EC PRIVATE KEY-----
  "-----BEGIN ${'PRIVATE'} KEY-----\n" + "<A64>\n" + "<A64>\n" + "-----END PRIVATE KEY-----"`;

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
    'private_key: RSAPrivateKey',
    'token: CSRFToken',
    'api_key = OPENAI_API_KEY_2',
    'self.password = hashed_pw2',
    'The token is ERC-1155, and the secret is 100%-organic butter.',
    'Basic HTML5/CSS3/JavaScript',
    'https://host:8443?email=ana@host.test',
    'postgresql://{user}:{password}@{host}/db',
    'rnd_forest_classifier100_model',
    'from_tiktoken("cl100k_base")',
    'fields = ["password", "password2"]',
    'PUBLIC_KEY=Xk29fLq83mZp10sWv7Ty45Bn',
    'DB_PASSWORD=read_secret(2)',
    'Run it with --password followed by the value.',
    'sk_learn_preprocessing_pipeline and hf_hub_download_with_retries',
    'commit 9fceb02d0ae598e95dc970b74767f19372d61af8 in call_Xk29fLq83mZp10sWv7Ty45Bn',
    '{"password": "Mot de passe", "pwd": "Au moins 8 caractères"}',
    'errors.password = "Must have at least 8 characters"',
    'password = input("Password: ") or print("none given")',
    `query = "WHERE password='" + given + "' AND name='" + name`,
    'password = "put your password here"',
    'IMEI 353918053333337, order 2026030400000001',
  ])('leaves %j alone', (text) => expect(redact(text).text).toBe(text));

  it.each([
    ['password = "', 'correct horse battery', '"'],
    ["WIFI_PASSWORD='", 'Blue Whale 1987', "'"],
    ['{"password": "', 'purple monkey dish washer', '", "user": "app"}'],
    ['{\\"password\\": \\"', 'Tr0ub4dor and 3!', '\\"}'],
    ['{"password": "', 'k3\\"Vq9zLm2x', '"}'],
    ["passphrase: '", 'Seven Green Bottles', "'"],
    ['tool --password "', 'open sesame 42', '" --fast'],
  ])('hides all of the quoted password in %s%s%s', (before, password, after) => {
    expect(redact(before + password + after).text).toBe(`${before}[REDACTED:secret]${after}`);
  });

  it('hides a password of plain words without calling it a leak', () => {
    expect(redact('DB_PASSWORD=bluewhaleriver')).toEqual({
      text: 'DB_PASSWORD=[REDACTED:secret]',
      containedSecret: false,
    });
  });
});
