import { FleetmemError } from "../../errors.js";
import type { Database, Query } from "./database.js";
import { MIGRATIONS } from "./schema.js";

/** Replicas that start together take turns, and all but the first find nothing left to do. */
export async function migrate(database: Database, migrations: readonly string[] = MIGRATIONS): Promise<void> {
  const upgrade = async (query: Query): Promise<number> => {
    await refuseOtherEncodings(query, database.label);
    await query(`SELECT pg_advisory_lock(${MIGRATION_LOCK})`);
    await query(`SET fleetmem.schema = ${migrations.length}`);
    let version = await versionOf(query);
    for (; version < migrations.length; version++) {
      const start =
        version > 0 ? "" : "CREATE SCHEMA IF NOT EXISTS fleetmem; CREATE TABLE migrations (version integer);";
      await query(`BEGIN; ${start} ${migrations[version]}; INSERT INTO migrations VALUES (${version + 1}); COMMIT`);
    }
    return version;
  };
  let version = await versionOf(database.query);
  if (version < migrations.length) version = await database.session(upgrade, { isPatient: true });
  if (version > migrations.length) {
    throw new FleetmemError(
      "storage_failed",
      `${database.label} has schema version ${version}, and this release knows up to ${migrations.length}.`,
      "Upgrade fleetmem on this machine. The database was not changed.",
      { reason: "newer" },
    );
  }
}

/** "fmem" */
export const MIGRATION_LOCK = 0x666d656d;

/** 0 for a database in which fleetmem has made no tables. */
export async function versionOf(query: Query): Promise<number> {
  const found = await query("SELECT FROM pg_tables WHERE schemaname = 'fleetmem' AND tablename = 'migrations'");
  return found.length === 0 ? 0 : (await query("SELECT FROM migrations")).length;
}

export async function refuseOtherEncodings(query: Query, label: string): Promise<void> {
  const [{ server_encoding: encoding = "" } = {}] = await query<{ server_encoding: string }>("SHOW server_encoding");
  if (encoding === "UTF8") return;
  throw new FleetmemError(
    "storage_failed",
    `${label} has the encoding ${encoding}, which cannot hold every name.`,
    "Create the database with `createdb -E UTF8 -T template0 NAME`.",
    { reason: "encoding" },
  );
}
