import type { Access } from "../fleet/grant.js";
import type { InviteBook, IssuedInvite } from "../fleet/invite.js";
import type { Query } from "../log/postgres/database.js";
import type { Fingerprint } from "../names.js";

export class PostgresInviteBook implements InviteBook {
  constructor(private readonly query: Query) {}

  async save(secretHash: string, access: Access, expiresAt: number): Promise<void> {
    await this.query("INSERT INTO invites VALUES ($1, $2, $3)", secretHash, JSON.stringify(access), expiresAt);
  }

  async claim(secretHash: string, node: Fingerprint, nowMs: number): Promise<IssuedInvite | undefined> {
    const [invite] = await this.query<IssuedInvite>(
      `UPDATE invites SET used_by = coalesce(used_by, CASE WHEN expires_at > $3 THEN $2 END) WHERE secret_hash = $1
       RETURNING access, expires_at AS "expiresAt", used_by AS "usedBy"`,
      ...[secretHash, node, nowMs],
    );
    return invite;
  }
}
