import { createHmac, hkdfSync } from "node:crypto";
import type { Random } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import { sha256Hex } from "../../log/bytes.js";

const TOKEN_START = "fmv1_";
const KEY_BYTES = 32;
const CHECKSUM_BYTES = 4;
export const VAULT_ID_BYTES = 16;
const SALT_BYTES = 16;
const MARK_BYTES = 8;
export const SEGMENT_ID_BYTES = SALT_BYTES + MARK_BYTES;
const SEGMENT_ID = new RegExp(`(?<![0-9a-f])[0-9a-f]{${2 * SEGMENT_ID_BYTES}}(?![0-9a-f])`);

export function holdsToken(text: string): boolean {
  return new RegExp(`${TOKEN_START}[\\w-]{16}`).test(text);
}

const checksumOf = (secret: Buffer): Buffer => Buffer.from(sha256Hex(secret), "hex").subarray(0, CHECKSUM_BYTES);

/** A vault's key, and all that is derived from it. Logging or serialising one shows nothing secret. */
export class VaultKey {
  readonly id: string;
  readonly #secret: Buffer;
  readonly #nameKey: Buffer;

  private constructor(secret: Buffer) {
    this.#secret = secret;
    this.#nameKey = this.derive("vault-name");
    this.id = this.derive("vault-id").toString("hex", 0, VAULT_ID_BYTES);
  }

  static generate(random: Random): VaultKey {
    return new VaultKey(Buffer.from(random(KEY_BYTES)));
  }

  static fromToken(typed: string): VaultKey {
    // Mail and chat programs break long lines.
    const token = typed.replace(/[\s"'`]/g, "");
    const bytes = Buffer.from(token.slice(TOKEN_START.length), "base64url");
    const secret = bytes.subarray(0, KEY_BYTES);
    const isOurs = token.startsWith(TOKEN_START);
    if (isOurs && secret.length === KEY_BYTES && checksumOf(secret).equals(bytes.subarray(KEY_BYTES)))
      return new VaultKey(secret);
    throw new FleetmemError(
      "invalid_input",
      isOurs
        ? "The vault's token is cut short or mistyped."
        : `That is not a vault's token, which starts with ${TOKEN_START}.`,
      "`fleetmem vault token LOCATION` prints it, on a machine that is in the vault.",
    );
  }

  token(): string {
    return TOKEN_START + Buffer.concat([this.#secret, checksumOf(this.#secret)]).toString("base64url");
  }

  /** Random, with a mark by which a holder of the key knows the vault's files without reading them. */
  newSegmentId(random: Random): string {
    return this.marked(random(SALT_BYTES).toString("hex"));
  }

  /** The segment that a file is, or is a copy of. Undefined for a foreign file. */
  segmentIdIn(name: string): string | undefined {
    const id = anySegmentIdIn(name);
    return id && id === this.marked(id.slice(0, 2 * SALT_BYTES)) ? id : undefined;
  }

  /** Each segment has a key of its own, which encrypts one message. */
  segmentKey(id: string): Buffer {
    return this.derive("vault-segment", Buffer.from(id, "hex"));
  }

  private marked(salt: string): string {
    return salt + createHmac("sha256", this.#nameKey).update(salt, "hex").digest().toString("hex", 0, MARK_BYTES);
  }

  private derive(purpose: string, salt = Buffer.alloc(0)): Buffer {
    return Buffer.from(hkdfSync("sha256", this.#secret, salt, `fleetmem/${purpose}`, KEY_BYTES));
  }
}

/** Of any vault. Copiers add to a name at either end, and some change its case. */
export function anySegmentIdIn(name: string): string | undefined {
  return SEGMENT_ID.exec(name.toLowerCase())?.[0];
}

export const SEGMENT_SUFFIX = ".fmv";
