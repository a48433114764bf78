import { FleetmemError, messageOf, systemCodeOf } from "../../errors.js";

/** By SQLSTATE. Whatever else goes wrong with a query is taken for a database that is away. */
const FAILURES = [
  { reason: "login", codes: /^28/, hint: "Check the user and password in the URL, PGPASSWORD or ~/.pgpass." },
  { reason: "no_database", codes: /^3D000/, hint: "Create the database first: `createdb -E UTF8 -T template0 NAME`." },
  { reason: "read_only", codes: /^(42501|25006)/, hint: "Connect to the primary, as the owner of the database." },
  {
    reason: "full",
    codes: /^53100/,
    hint: "Free some space on the database's disk. Edges keep their writes meanwhile.",
  },
  { reason: "newer", codes: /^FM001/, hint: "Upgrade fleetmem on this machine. Edges keep their writes meanwhile." },
  {
    reason: "no_tables",
    codes: /^(42P01|3F000)/,
    hint: "Let the restore finish, or restart this replica to make them.",
  },
];
const AWAY = {
  reason: "unreachable",
  hint: "Check that PostgreSQL runs there and accepts connections. Edges keep their writes meanwhile.",
};

/** `label` names the database without its password. */
export function asDatabaseError(error: unknown, label: string): FleetmemError {
  const code = systemCodeOf(error);
  const { reason, hint } = FAILURES.find(({ codes }) => codes.test(code)) ?? AWAY;
  return new FleetmemError("storage_failed", `Cannot use ${label}: ${messageOf(error) || code}.`, hint, { reason });
}
