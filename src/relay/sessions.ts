import { FleetmemError } from "../errors.js";
import { signInRefused } from "../features/fleet/sign-in.js";
import { hashOf, newTokenSecret } from "../features/fleet/tokens.js";
import { LIMITS } from "../limits.js";
import type { RelayParts } from "./parts.js";

// The dashboard's sign-in codes and sessions. They are rows of `settings`, so that every replica knows them.

type Parts = Pick<RelayParts, "clock" | "database" | "random">;
type Role = "sign-in" | "operator";

const LIFE_MS: Record<Role, number> = { "sign-in": LIMITS.signInLifeMs, operator: LIMITS.dashboardSessionMs };
const IS_LIVE = "key = $1 AND (value ->> 'expiresAt')::bigint > $2";

const keyOf = (role: Role, secret = ""): string => `dashboard/${role}/${hashOf(secret)}`;

const sessionEnded = (): FleetmemError =>
  new FleetmemError("unauthenticated", "This is no live dashboard session.", "Sign in with `fleetmem dashboard`.");

export async function issue(
  { database, clock, random }: Parts,
  role: Role,
  agent: string,
): Promise<{ secret: string; expiresAt: number }> {
  const secret = newTokenSecret(random);
  const expiresAt = clock.now() + LIFE_MS[role];
  const expired = "key LIKE 'dashboard/%' AND (value ->> 'expiresAt')::bigint <= $1";
  await database.query(`DELETE FROM settings WHERE ${expired}`, clock.now());
  await database.query(
    "INSERT INTO settings VALUES ($1, $2)",
    keyOf(role, secret),
    JSON.stringify({ agent, expiresAt }),
  );
  return { secret, expiresAt };
}

/** Ends a code or a session. Of calls that race, one gets its agent. */
async function spend({ database, clock }: Parts, role: Role, secret: string | undefined): Promise<string | undefined> {
  const query = `DELETE FROM settings WHERE ${IS_LIVE} RETURNING value ->> 'agent' AS agent`;
  return (await database.query<{ agent: string }>(query, keyOf(role, secret), clock.now()))[0]?.agent;
}

export async function redeem(parts: Parts, code: string | undefined): Promise<{ token: string; agent: string }> {
  const agent = await spend(parts, "sign-in", code);
  if (agent === undefined) throw signInRefused();
  return { token: (await issue(parts, "operator", agent)).secret, agent };
}

export async function end(parts: Parts, token: string | undefined): Promise<void> {
  if ((await spend(parts, "operator", token)) === undefined) throw sessionEnded();
}

export async function requireSession({ database, clock }: Parts, token: string | undefined): Promise<void> {
  const rows = await database.query(`SELECT FROM settings WHERE ${IS_LIVE}`, keyOf("operator", token), clock.now());
  if (rows.length === 0) throw sessionEnded();
}
