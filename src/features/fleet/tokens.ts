import { hash } from "node:crypto";
import { isoTime, type Random } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { type Agent, shortId, type Workspace } from "../../names.js";
import type { Store } from "../../store/store.js";

const TOKEN_START = "fmt1_";
const SECRET_BYTES = 32;

/** What the bearer of a token may do on the node that made it. */
export interface TokenGrant {
  agent: Agent;
  /** Null for all. */
  workspaces: Workspace[] | null;
  readOnly: boolean;
  about: string | null;
  /** Requests a second; null for the usual limit. */
  rate: number | null;
  createdAt: number;
  expiresAt: number | null;
  /** Absent for an agent's token. `operator` is a dashboard session, and `sign-in` the code that becomes one. */
  role?: "sign-in" | "operator";
}

export interface Token extends TokenGrant {
  /** The start of the token's hash: safe to show and to log. */
  id: string;
}

export type Issued = { secret: string; token: Token };

interface TokenRow {
  hash: string;
  access: string;
}

/** The secret is 256 random bits, so a fast, unsalted hash is enough. */
export function hashOf(secret: string): string {
  return hash("sha256", secret);
}

export function newTokenSecret(random: Random): string {
  return TOKEN_START + random(SECRET_BYTES).toString("base64url");
}

function tokenOf(row: TokenRow): Token {
  return { id: shortId(row.hash), ...(JSON.parse(row.access) as TokenGrant) };
}

/** The secret is returned once, and only its hash is kept. */
export function issueToken(store: Store, random: Random, grant: TokenGrant): Issued {
  const secret = newTokenSecret(random);
  const row = { hash: hashOf(secret), access: JSON.stringify(grant) };
  store.write(() => store.sql("INSERT INTO tokens VALUES (@hash, @access)").run(row));
  return { secret, token: tokenOf(row) };
}

export function allTokens(store: Store): Token[] {
  const rows = store.sql<TokenRow>("SELECT hash, access FROM tokens").all();
  return rows.map(tokenOf).sort((a, b) => a.createdAt - b.createdAt);
}

/** `typed` is the token itself, its id, or a unique start of the id. */
export function revokeToken(store: Store, typed: string): Token {
  const isSecret = typed.startsWith(TOKEN_START);
  const prefix = isSecret ? hashOf(typed) : typed.toLowerCase();
  return store.write(() => {
    const [row, other] = store
      .sql<TokenRow>("SELECT hash, access FROM tokens WHERE hash >= ? AND hash < ? LIMIT 2")
      .all(prefix, `${prefix}g`);
    const hint = "`fleetmem token list` shows the ids.";
    if (!row)
      throw new FleetmemError("not_found", `This node has no ${isSecret ? "such token" : `token "${typed}"`}.`, hint);
    if (other || prefix.length < LIMITS.idPrefixChars) {
      throw new FleetmemError("invalid_input", `"${typed}" is too little of a token's id.`, hint);
    }
    store.sql("DELETE FROM tokens WHERE hash = ?").run(row.hash);
    return tokenOf(row);
  });
}

/** The dashboard's codes and sessions. An agent's token stays listed after it has expired. Inside a write transaction. */
export function dropExpiredSessions(store: Store, nowMs: number): void {
  store.sql("DELETE FROM tokens WHERE access ->> 'role' IS NOT NULL AND access ->> 'expiresAt' <= ?").run(nowMs);
}

export function findToken(store: Store, secret: string): Token | undefined {
  const row = store.sql<TokenRow>("SELECT hash, access FROM tokens WHERE hash = ?").get(hashOf(secret));
  return row && tokenOf(row);
}

/** Reads the table every time, so that a revocation by another process holds at once. */
export function authenticate(store: Store, secret: string | undefined, nowMs: number): Token {
  const refused = (message: string): FleetmemError =>
    new FleetmemError(
      "unauthenticated",
      message,
      "Make one on the serving node with `fleetmem token create --agent NAME`, and send `Authorization: Bearer TOKEN`.",
    );
  if (!secret) throw refused("The request has no bearer token.");
  if (!secret.startsWith(TOKEN_START)) throw refused(`That is not an API token: those start with ${TOKEN_START}.`);
  const token = findToken(store, secret);
  if (!token) throw refused("The token was revoked, or is not one that this node made.");
  if (token.role === "sign-in") throw refused("That is the code of a sign-in link, not an API token.");
  if (token.expiresAt !== null && token.expiresAt <= nowMs) {
    throw refused(`The token expired at ${isoTime(token.expiresAt)}.`);
  }
  return token;
}

/** Whether a token that was let in earlier still would be. */
export function isLive(store: Store, { id, expiresAt }: Token, nowMs: number): boolean {
  const query = "SELECT 1 FROM tokens WHERE hash >= ? AND hash < ?";
  return (expiresAt ?? Infinity) > nowMs && store.sql(query).get(id, `${id}g`) !== undefined;
}
