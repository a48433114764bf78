import * as z from "zod";
import type { Random } from "../clock.js";
import { FleetmemError } from "../errors.js";
import { ByteWriter, tryRead } from "../log/bytes.js";
import { HASH_BYTES } from "../log/header.js";
import type { Fingerprint } from "../names.js";
import type { Store } from "../store/store.js";
import { type InviteTerms, rosterSchemas } from "./grant.js";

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
  terms: InviteTerms;
  expiresAt: number;
  /** The node that took its last use. */
  usedBy: Fingerprint | null;
}

export interface InviteBook {
  save(secretHash: string, terms: InviteTerms, expiresAt: number): Promise<void>;
  /** The node's receipt for the invite if it has one, else the invite. */
  find(secretHash: string, node: Fingerprint): Promise<IssuedInvite | undefined>;
  /** Saves what `spendOn` gives, atomically, and returns what `find` then would. */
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

/** Each use but the last is saved as a used invite of its own, under this key. */
export function receiptOf(secretHash: string, node: Fingerprint): string {
  return `${secretHash}/${node}`;
}

function isOpen(invite: IssuedInvite, nowMs: number): boolean {
  return invite.usedBy === null && invite.expiresAt > nowMs;
}

/** The rows to save, by their key, when `node` takes one use of an invite. None if it has no use left. */
export function spendOn(
  secretHash: string,
  invite: IssuedInvite | undefined,
  node: Fingerprint,
  nowMs: number,
): [string, IssuedInvite][] {
  if (!invite || !isOpen(invite, nowMs)) return [];
  const { uses = 1, ...terms } = invite.terms;
  const used = { ...invite, terms, usedBy: node };
  if (uses <= 1) return [[secretHash, used]];
  return [
    [secretHash, { ...invite, terms: { ...terms, uses: uses - 1 } }],
    [receiptOf(secretHash, node), used],
  ];
}

/** The terms of an invite that `node` may use. A node that has used it may ask again, in case the answer was lost. */
export function usableTerms(invite: IssuedInvite | undefined, node: Fingerprint, nowMs: number): InviteTerms {
  if (invite && (invite.usedBy === node || isOpen(invite, nowMs))) return invite.terms;
  const cause = !invite ? "is not one that this node issued" : invite.usedBy ? "was already used" : "has expired";
  throw new FleetmemError("unauthenticated", `The invite ${cause}.`, "Run `fleetmem invite` on the hub for a new one.");
}

export class SqliteInviteBook implements InviteBook {
  constructor(private readonly store: Store) {}

  async save(secretHash: string, terms: InviteTerms, expiresAt: number): Promise<void> {
    this.store.write(() => this.put(secretHash, { terms, expiresAt, usedBy: null }));
  }

  async find(secretHash: string, node: Fingerprint): Promise<IssuedInvite | undefined> {
    return this.read(secretHash, node);
  }

  claim(secretHash: string, node: Fingerprint, nowMs: number): Promise<IssuedInvite | undefined> {
    return this.store.writeGrouped(() => {
      for (const row of spendOn(secretHash, this.read(secretHash, node), node, nowMs)) this.put(...row);
      return this.read(secretHash, node);
    });
  }

  private put(secretHash: string, { terms, expiresAt, usedBy }: IssuedInvite): void {
    this.store
      .sql("INSERT OR REPLACE INTO invites (secret_hash, access, expires_at, used_by) VALUES (?, ?, ?, ?)")
      .run(secretHash, JSON.stringify(terms), expiresAt, usedBy);
  }

  private read(secretHash: string, node: Fingerprint): IssuedInvite | undefined {
    const row = this.store
      .sql<Omit<IssuedInvite, "terms"> & { terms: string }>(
        `SELECT access AS terms, expires_at AS expiresAt, used_by AS usedBy FROM invites
         WHERE secret_hash IN (?, ?) ORDER BY length(secret_hash) DESC`,
      )
      .get(secretHash, receiptOf(secretHash, node));
    return row && { ...row, terms: z.parse(rosterSchemas.value.invite, JSON.parse(row.terms)) };
  }
}
