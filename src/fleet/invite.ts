import * as z from "zod";
import type { Random } from "../clock.js";
import { FleetmemError } from "../errors.js";
import { ByteWriter, tryRead } from "../log/bytes.js";
import { HASH_BYTES } from "../log/header.js";
import type { Fingerprint } from "../names.js";
import type { Store } from "../store/store.js";
import { type Access, rosterSchemas } from "./grant.js";

const TOKEN_START = "fmi1_";
const SECRET_BYTES = 24;

export interface Invite {
  address: string;
  fingerprint: Fingerprint;
  /** True if the address is known to serve TLS with the node's own key, so that nothing else is tried. */
  pinned: boolean;
  secret: string;
  expiresAt: number;
}

/** What the inviting node keeps: never the secret itself. */
export interface IssuedInvite {
  access: Access;
  expiresAt: number;
  usedBy: Fingerprint | null;
}

export interface InviteBook {
  save(secretHash: string, access: Access, expiresAt: number): Promise<void>;
  /** Marks an unused, unexpired invite as used by `node`, atomically, and returns the invite as it then stands. */
  claim(secretHash: string, node: Fingerprint, nowMs: number): Promise<IssuedInvite | undefined>;
}

export function newSecret(random: Random): string {
  return random(SECRET_BYTES).toString("hex");
}

export function hashSecret(secret: string): string {
  return ByteWriter.for("invite").text(secret).sha256();
}

export function encodeInvite({ address, fingerprint, pinned, secret, expiresAt }: Invite): string {
  const writer = new ByteWriter().hex(fingerprint).hex(secret).uint64(expiresAt).uint(Number(pinned), 1).text(address);
  return TOKEN_START + writer.bytes().toString("base64url");
}

export function decodeInvite(token: string): Invite {
  // Chat and mail wrap long lines.
  const joined = token.replace(/\s+/g, "");
  const bytes = Buffer.from(joined.startsWith(TOKEN_START) ? joined.slice(TOKEN_START.length) : "", "base64url");
  const invite = tryRead(bytes, (reader) => ({
    fingerprint: reader.hex(HASH_BYTES) as Fingerprint,
    secret: reader.hex(SECRET_BYTES),
    expiresAt: reader.uint64(),
    pinned: reader.uint(1) === 1,
    address: reader.text(),
  }));
  if (invite) return invite;
  throw new FleetmemError(
    "invalid_input",
    "That is not a whole invite token.",
    `Copy all of the token that \`fleetmem invite\` printed. It starts with ${TOKEN_START}.`,
  );
}

/** The access that a claimed invite gives. The node that used it may ask again, in case the answer was lost. */
export function accessFrom(invite: IssuedInvite | undefined, node: Fingerprint): Access {
  if (invite?.usedBy === node) return invite.access;
  const cause = !invite ? "is not one that this node issued" : invite.usedBy ? "was already used" : "has expired";
  throw new FleetmemError("unauthenticated", `The invite ${cause}.`, "Run `fleetmem invite` on the hub for a new one.");
}

export class SqliteInviteBook implements InviteBook {
  constructor(private readonly store: Store) {}

  async save(secretHash: string, access: Access, expiresAt: number): Promise<void> {
    const insert = this.store.sql("INSERT INTO invites VALUES (?, ?, ?, NULL)");
    this.store.write(() => insert.run(secretHash, JSON.stringify(access), expiresAt));
  }

  async claim(secretHash: string, node: Fingerprint, nowMs: number): Promise<IssuedInvite | undefined> {
    return this.store.write(() => {
      this.store
        .sql("UPDATE invites SET used_by = ? WHERE secret_hash = ? AND used_by IS NULL AND expires_at > ?")
        .run(node, secretHash, nowMs);
      const row = this.store
        .sql<Omit<IssuedInvite, "access"> & { access: string }>(
          "SELECT access, expires_at AS expiresAt, used_by AS usedBy FROM invites WHERE secret_hash = ?",
        )
        .get(secretHash);
      return row && { ...row, access: z.parse(rosterSchemas.value.access, JSON.parse(row.access)) };
    });
  }
}
