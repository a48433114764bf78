import type { Database, Query } from "../log/postgres/database.js";
import type { Fingerprint } from "../names.js";
import type { InviteTerms } from "../roster/grant.js";
import { type InviteBook, type IssuedInvite, receiptOf, spendOn } from "../roster/invite.js";

const SELECT = `SELECT access AS terms, expires_at AS "expiresAt", used_by AS "usedBy" FROM invites`;

async function find(query: Query, secretHash: string, node: Fingerprint): Promise<IssuedInvite | undefined> {
  const select = `${SELECT} WHERE secret_hash IN ($1, $2) ORDER BY length(secret_hash) DESC`;
  return (await query<IssuedInvite>(select, secretHash, receiptOf(secretHash, node)))[0];
}

export class PostgresInviteBook implements InviteBook {
  constructor(private readonly database: Database) {}

  async save(secretHash: string, terms: InviteTerms, expiresAt: number): Promise<void> {
    await this.database.query("INSERT INTO invites VALUES ($1, $2, $3)", secretHash, JSON.stringify(terms), expiresAt);
  }

  find(secretHash: string, node: Fingerprint): Promise<IssuedInvite | undefined> {
    return find(this.database.query, secretHash, node);
  }

  claim(secretHash: string, node: Fingerprint, nowMs: number): Promise<IssuedInvite | undefined> {
    return this.database.transaction(async (query) => {
      await query("SELECT FROM invites WHERE secret_hash = $1 FOR UPDATE", secretHash);
      for (const [hash, invite] of spendOn(secretHash, await find(query, secretHash, node), node, nowMs)) {
        await query(
          `INSERT INTO invites VALUES ($1, $2, $3, $4)
           ON CONFLICT (secret_hash) DO UPDATE SET access = excluded.access, used_by = excluded.used_by`,
          ...[hash, JSON.stringify(invite.terms), invite.expiresAt, invite.usedBy],
        );
      }
      return find(query, secretHash, node);
    });
  }
}
