const LIFETIME_S = 24 * 3600;
const RENEW_AFTER_MS = 3_600_000;

/** Signs and caches the `X-Service-Token` JWT for the policy service and the Memory Service. */
export class ServiceToken {
  #current: { token: Promise<string>; signedAt: number } | undefined;

  constructor(private readonly secret: string) {}

  get(): Promise<string> {
    const now = Date.now();
    if (!this.#current || Math.abs(now - this.#current.signedAt) > RENEW_AFTER_MS) {
      const issuedAt = Math.floor(now / 1000);
      const token = import('jose').then(({ SignJWT }) =>
        new SignJWT({ serviceName: 'reflection-worker', type: 'service' })
          .setProtectedHeader({ alg: 'HS256', typ: 'JWT' })
          .setIssuedAt(issuedAt)
          .setExpirationTime(issuedAt + LIFETIME_S)
          .sign(Buffer.from(this.secret)),
      );
      this.#current = { token, signedAt: now };
    }
    return this.#current.token;
  }

  /** Drops the cached token after the service has rejected it, so that the next call signs a new one. */
  discard(): void {
    this.#current = undefined;
  }
}
